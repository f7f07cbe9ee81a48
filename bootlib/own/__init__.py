"""What users bring: their tables and their models, and the question whether to bag them."""
