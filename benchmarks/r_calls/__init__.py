"""The glmmTMB code that reports print, run in R against the fits here."""
