"""What a loop has recorded, and the state that follows from it. A resumed run rebuilds all of it from the ledger."""
