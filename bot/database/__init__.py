"""The gate on the user's database: it vets, reads, previews, applies and undoes SQL."""
