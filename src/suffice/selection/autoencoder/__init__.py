"""The two-branch autoencoder of Wu & Cheng."""
