"""Attributes that are held at separate sites, and compared without joining them (Xu et al., 2014)."""
