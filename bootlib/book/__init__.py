"""The chapters, the paper's claims and their verdicts, and what the pages share."""
