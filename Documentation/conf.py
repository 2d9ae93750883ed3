# SPDX-License-Identifier: GPL-2.0-only
"""Sphinx settings for the manual."""

project: str = "kontend"
highlight_language: str = "none"
html_show_copyright: bool = False
