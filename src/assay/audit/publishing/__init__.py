"""Where logbooks go: a folder, or Spaces on the Hugging Face Hub."""
