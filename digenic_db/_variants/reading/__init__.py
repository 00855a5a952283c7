"""From files to a filtered `Callset`, or to the unfiltered table of annotated alleles."""
