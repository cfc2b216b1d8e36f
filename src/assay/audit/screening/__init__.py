"""The claims of a paper: listing them, and finding in the paper what each one cites. No model is asked."""
