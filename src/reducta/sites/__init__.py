"""One reduct of attributes that are held at separate sites, found without joining them (Xu et al., 2014)."""

from reducta.sites.reduct import GlobalReduct, SiteShare, global_reduct, reduct_of
from reducta.sites.table import SiteTable, open_sites

__all__ = ["GlobalReduct", "SiteShare", "SiteTable", "global_reduct", "open_sites", "reduct_of"]
