"""Users' torch models and estimators, and our small networks."""
