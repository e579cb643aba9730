package report

// Formats is a set of the formats that people read. A part of a document has a field Only of this type, which
// names the formats that show the part. If the field is empty, all of them do.
type Formats uint8

// The formats.
const (
	Text Formats = 1 << iota
	Markdown
	HTML
)

func (only Formats) shows(format Formats) bool {
	return only == 0 || only&format != 0
}

// For returns the parts of the document that a format shows, without empty blocks and sections.
func (d *Document) For(format Formats) *Document {
	shown := *d
	shown.Articles = nil
	for _, article := range d.Articles {
		if article.Only.shows(format) {
			shown.Articles = append(shown.Articles, article.shownIn(format))
		}
	}
	return &shown
}

func (a *Article) shownIn(format Formats) Article {
	shown := *a
	shown.Cards = nil
	for _, card := range a.Cards {
		if card.Only.shows(format) {
			shown.Cards = append(shown.Cards, card)
		}
	}

	shown.Sections = nil
	for _, section := range a.Sections {
		if !section.Only.shows(format) {
			continue
		}
		section.Blocks = blocksShownIn(format, section.Blocks)
		if len(section.Blocks)+len(section.Notes) > 0 {
			shown.Sections = append(shown.Sections, section)
		}
	}
	return shown
}

func blocksShownIn(format Formats, blocks []Block) []Block {
	var shown []Block
	for _, block := range blocks {
		if !block.Only.shows(format) {
			continue
		}
		if block.Table != nil {
			block.Table = block.Table.shownIn(format)
		}
		if !block.isEmpty() {
			shown = append(shown, block)
		}
	}
	return shown
}

func (t *Table) shownIn(format Formats) *Table {
	shown := t.Select(func(column int) bool { return t.Columns[column].Only.shows(format) })
	for i, column := range shown.Columns {
		if !column.TitleOnly.shows(format) {
			shown.Columns[i].Title = ""
		}
	}

	rows := shown.Rows
	shown.Rows = nil
	for _, row := range rows {
		if row.Only.shows(format) {
			shown.Rows = append(shown.Rows, row)
		}
	}
	return shown
}

// Blocks returns the blocks of all sections, in their order.
func (a *Article) Blocks() []Block {
	var blocks []Block
	for _, section := range a.Sections {
		blocks = append(blocks, section.Blocks...)
	}
	return blocks
}
