"""The files that a scan writes: checked before it starts, and written when it ends."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from digenic_db._io import PathLike, check_outputs, check_plot_path, choose_format, write
from digenic_db.epistasis.midesp_files import list_midesp_files
from digenic_db.epistasis.result import ScanResult
from digenic_db.errors import InputError


@dataclass(frozen=True)
class ScanOutputs:
    pairs: Path | None = None
    format: str | None = None
    findings: Path | None = None
    network: Path | None = None
    gene_table: Path | None = None
    plot: Path | None = None
    plot_pairs: Path | None = None
    midesp: Path | None = None

    def list_files(self) -> list[Path]:
        """The outputs that are regular files, the main one first."""
        midesp_files = list_midesp_files(self.midesp) if self.midesp else []
        paths = (
            self.pairs,
            *midesp_files,
            self.network,
            self.gene_table,
            self.plot,
            self.findings,
            self.plot_pairs,
        )
        return [
            path
            for path in paths
            if path and str(path) != "-" and not (path.is_fifo() or path.is_char_device())
        ]

    def check_paths(self, input_paths: Iterable[PathLike], has_genes: bool, test: str | None) -> None:
        """Refuse now what would otherwise fail after the scan."""
        check_outputs(self.list_files(), input_paths)
        is_midesp = (test or "").lower() == "midesp"
        if (self.network or self.gene_table) and not has_genes:
            raise InputError("`network` and `gene_table` need genes: give `build` or `gene_map`.")
        if self.midesp and not is_midesp:
            raise InputError("`midesp_out` needs `test` midesp.")
        if self.findings and is_midesp:
            raise InputError("`findings` needs p-values, which midesp does not give.")
        choose_format(self.pairs, self.format)
        for path in filter(None, (self.gene_table, self.findings)):
            choose_format(path, None)
        for path in filter(None, (self.plot, self.plot_pairs)):
            check_plot_path(path)
        if self.network:
            from digenic_db.network import choose_network_format

            choose_network_format(self.network)

    def write_result(self, result: ScanResult) -> None:
        """Write everything, then remove the checkpoint. The pairs come last, because a pipe may close."""
        if self.plot_pairs:
            result.plot_pairs(self.plot_pairs)
        if self.plot:
            result.plot(self.plot)
        if self.midesp:
            result.write_midesp(self.midesp)
        if self.findings:
            write(result.findings, self.findings)
        if self.network or self.gene_table:
            from digenic_db.network import write_network

            network = result.network()
            if self.network:
                write_network(network, self.network, title="Epistasis network")
            if self.gene_table:
                network.nodes.attrs = result.pairs.attrs
                write(network.nodes, self.gene_table)
        write(result.pairs, self.pairs, self.format)
        result.discard_checkpoint()
