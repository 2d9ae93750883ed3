/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page's own files, as strings. */
#ifndef FORMATS_HTML_HTML_FILES_H
#define FORMATS_HTML_HTML_FILES_H

extern const char html_style[], html_body[], html_script[];

#endif
