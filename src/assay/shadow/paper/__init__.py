"""Reading a submitted PDF: its lines, its layout, its numbers, and the rules that need nothing else."""
