"""The statistics of a pair of SNPs, and the compiled loops behind them."""
