"""`assay trim`: which of the edits in the best version carry its gain, and the version that has only those."""
