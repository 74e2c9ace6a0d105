"""Bulk laws H. A spectrum's job is to supply its resolvent moments."""
