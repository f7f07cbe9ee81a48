"""The named data sets, users' images, and splits."""
