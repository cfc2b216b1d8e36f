"""Numbers, metrics, tables and PDFs as text: reading what people and programs write, and writing it for them."""
