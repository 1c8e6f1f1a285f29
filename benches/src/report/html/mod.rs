//! The report as one page, with no script and nothing to fetch.

mod charts;
mod figures;

use super::Report;
use super::view::Section;

const STYLE: &str = include_str!("style.css");

/// Even if some text escaped its escaping, the browser would run and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// An element that holds text. All text goes through here.
fn element(tag: &str, text: &str) -> String {
    let name = tag.split(' ').next().unwrap_or(tag);
    format!(
        "<{tag}>{}</{name}>\n",
        html_escape::encode_text(&crate::text::printable(text))
    )
}

fn table(section: &Section) -> String {
    let row = |cell: &str, texts: Vec<&str>| {
        let cells = texts
            .into_iter()
            .zip(&section.columns)
            .map(|(text, column)| match column.numeric {
                true => element(&format!("{cell} class=\"number\""), text),
                false => element(cell, text),
            });
        format!("<tr>{}</tr>", cells.collect::<String>())
    };
    let head = row(
        "th",
        section
            .columns
            .iter()
            .map(|column| column.heading.as_str())
            .collect(),
    );
    let body: String = section.rows().map(|texts| row("td", texts)).collect();
    let (title, caption) = (
        element("h3", &section.title),
        element("p class=\"caption\"", &section.caption),
    );
    format!(
        "{title}{caption}<div class=\"wide\"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>\n"
    )
}

impl Report {
    /// A self-contained page: the recommendation, charts and tables.
    pub fn to_html(&self) -> String {
        let title = format!("gomap compare: {}", self.workload.name);
        let pick = &self.recommendation;
        let mut body = element("h1", &title);
        if self
            .cells
            .iter()
            .all(|cell| cell.description == self.cells[0].description)
        {
            body += &element("p", &self.cells[0].description);
        }
        body += &element("p class=\"caption\"", &self.byline());

        body += "<section class=\"verdict\">\n";
        body += &(element("h2", &self.verdict()) + &element("p", &pick.reason));
        if !pick.usage.is_empty() {
            body += &element("pre", &pick.usage);
        }
        body += "</section>\n";
        body.extend(
            self.remarks()
                .iter()
                .map(|remark| element("p class=\"remark\"", remark)),
        );

        for figure in figures::all(self) {
            body +=
                &(element("h2", figure.title) + &element("p class=\"caption\"", &figure.caption));
            body += &format!("<figure class=\"wide\">{}</figure>\n", figure.svg);
        }

        body += &element("h2", "The figures");
        body.extend(self.sections().iter().map(table));
        body.extend(
            self.legend()
                .map(|legend| element("p class=\"caption\"", legend)),
        );
        body += &element("h2", "The maps");
        let maps: String = self
            .maps
            .iter()
            .map(|map| element("dt", &map.name) + &element("dd", &map.about))
            .collect();
        body += &format!("<dl>{maps}</dl>\n");
        body += &element(
            "p class=\"caption\"",
            "gomap's authors wrote this harness as well as some of the maps in it.",
        );

        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             {}<style>\n{STYLE}</style>\n</head>\n<body>\n{body}</body>\n</html>\n",
            element("title", &title)
        )
    }
}
