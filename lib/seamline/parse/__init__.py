"""The one parser each for addresses, stamps, cells and JSON, shared by every pipeline."""
