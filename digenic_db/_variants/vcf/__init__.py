"""The VCF and BCF format: headers, blocks of records and sample fields, without any interpretation."""
