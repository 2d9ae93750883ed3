# SPDX-License-Identifier: GPL-2.0-only
# A guest cannot download, so Prometheus is fetched here and linked among the helpers.

.PHONY: prometheus
all: prometheus
prometheus:
	@dir=$$(tools/fetch-prometheus.sh) && ln -sf "$$dir"/prom* $(OUTPUT)/helpers
