# SPDX-License-Identifier: GPL-2.0-only
# A guest cannot download, so these are fetched here and linked among the helpers.

.PHONY: fetched
all: fetched
fetched:
	dir=$$(tools/fetch-prometheus.sh) && ln -sf "$$dir"/prom* $(OUTPUT)/helpers
	jq=$$(tools/fetch-jq.sh) && ln -sf "$$jq" $(OUTPUT)/helpers/jq
