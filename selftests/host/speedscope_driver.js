// SPDX-License-Identifier: GPL-2.0-only
// Runs in speedscope's page once it has been given a trace: asks it to save what it
// understood, and puts that on the page instead, as a line that starts with "SEEN ".
const timer = setInterval(() => {
	window.dispatchEvent(new KeyboardEvent('keydown', { key: 's', ctrlKey: true }));
}, 100);

window.Blob = class extends Blob {
	constructor(parts) {
		super();
		clearInterval(timer);
		document.head.append(`\nSEEN ${btoa(unescape(encodeURIComponent(parts[0])))}\n`);
	}
};
HTMLAnchorElement.prototype.click = () => {};
