// SPDX-License-Identifier: GPL-2.0-or-later
// A sortable table that puts its rows into the document a page at a time.

const LISTING_PAGE = 100;

// A column has a title and value(item), which it sorts by. With format(value, item)
// it holds numbers, and without, names.
class Listing {
	// With onSelect(), a click or Enter selects a row, and another lets go of it.
	constructor(root, columns, onSelect) {
		this.columns = columns;
		this.onSelect = onSelect;
		this.selected = null;
		this.body = element("tbody");
		this.headings = columns.map((column) => this.heading(column));
		this.more = element("button", "action more");
		this.more.onclick = () => this.addPage();
		const head = element("thead", "", element("tr", "", ...this.headings));

		this.scroller = element("div", "scroll", element("table", "", head, this.body), this.more);
		root.append(this.scroller);
	}

	heading(column) {
		const button = element("button", "", column.title);
		const cell = element("th", column.format ? "number" : "", button);

		cell.onclick = () => {
			this.sortBy(column.title, this.sortColumn === column ? !this.descending : !!column.format);
			this.show(this.items);
		};
		return cell;
	}

	sortBy(title, descending = true) {
		this.sortColumn = this.columns.find((column) => column.title === title);
		this.descending = descending;
		this.columns.forEach((column, i) => {
			if (column === this.sortColumn)
				this.headings[i].setAttribute("aria-sort", descending ? "descending" : "ascending");
			else
				this.headings[i].removeAttribute("aria-sort");
		});
	}

	// With no column to sort by, items keep the order that they come in.
	show(items) {
		this.items = [...items];
		if (this.sortColumn) {
			const value = this.sortColumn.value;
			const compare = this.sortColumn.format ?
				(a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
			const sign = this.descending ? -1 : 1;

			this.items.sort((a, b) => sign * compare(value(a), value(b)));
		}
		this.body.replaceChildren();
		this.scroller.scrollTop = 0;
		this.addPage();
	}

	addPage() {
		const first = this.body.rows.length;

		for (const item of this.items.slice(first, first + LISTING_PAGE)) {
			const row = element("tr", "", ...this.columns.map((column) => this.cell(column, item)));

			if (this.onSelect)
				this.makeSelectable(row, item);
			this.body.append(row);
		}
		const left = this.items.length - this.body.rows.length;

		this.more.hidden = !left;
		this.more.textContent = `Show more (${formatCount(left)} left)`;
	}

	makeSelectable(row, item) {
		addKeys(row);
		row.setAttribute("aria-current", item === this.selected);
		row.onclick = () => this.select(item === this.selected ? null : item);
	}

	select(item) {
		this.selected = item;
		for (const row of this.body.rows)
			row.setAttribute("aria-current", this.items[row.sectionRowIndex] === item);
		this.onSelect(item);
	}

	cell(column, item) {
		const value = column.value(item);

		if (column.format)
			return element("td", "number", column.format(value, item));
		const cell = element("td", "name", value);

		// A long name wraps. Only what would fill many lines, such as a stack, is cut.
		cell.classList.toggle("long", value.length > 48 && value.length <= 200);
		cell.title = value;
		return cell;
	}
}
