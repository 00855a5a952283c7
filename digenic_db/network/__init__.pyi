from .building import build_network
from .graph import Network
from .page import ASSET_LOADER, render_viewer
from .writing import choose_network_format, write_network

__all__ = [
    "ASSET_LOADER",
    "Network",
    "build_network",
    "choose_network_format",
    "render_viewer",
    "write_network",
]
