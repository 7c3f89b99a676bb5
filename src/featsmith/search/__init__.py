"""The automatic search: propose, screen, confirm."""
