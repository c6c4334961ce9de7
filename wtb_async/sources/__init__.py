"""Where sites and pages come from: site lists, the live web and archives."""
