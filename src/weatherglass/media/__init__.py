"""Pictures in memory and on disk: reading, finding and safe writing."""
