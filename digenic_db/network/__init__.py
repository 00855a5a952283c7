"""Gene networks: built from the scores, and written for Cytoscape, as tables, pictures or a page."""

from digenic_db.network.building import build_network
from digenic_db.network.graph import Network
from digenic_db.network.writing import network_format, write_network

__all__ = ["Network", "build_network", "network_format", "write_network"]
