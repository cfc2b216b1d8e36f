"""Reading any logbook as its consumers do. Nothing here knows how Assay writes one."""
