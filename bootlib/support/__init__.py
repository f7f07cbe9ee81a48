"""Beneath the paper, and not part of it: errors, typed values, generators and hardware."""
