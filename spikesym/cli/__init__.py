"""The spikesym command."""
