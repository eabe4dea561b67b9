"""`--max-entries`: a result as few enough CIDR blocks, with as few addresses added as can be."""
