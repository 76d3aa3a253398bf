//! A result as one HTML file to hand in. It has no script and fetches nothing, and all of a user's text stays text.

use crate::math::count;
use crate::model::syntax;
use crate::plot::Figure;
use crate::report::{Report, cell};
use crate::study::edit::variant::Role;
use crate::study::edit::{Draft, description};
use crate::study::link::{Include, Link, Stamp};
use crate::study::methods;
use crate::table::{Column, Table};
use crate::typeset;
use quick_xml::escape::escape;
use toml_edit::Value;

/// The tables that answer a question, in the order in which a reader needs them, each with its heading.
const TABLES: [(&str, &str); 12] = [
    ("parameters", "Estimates"),
    ("fitted", "Fitted values"),
    ("formulas", "Formulas"),
    ("scores", "Errors of the forecast"),
    ("reports", "Reports"),
    ("fit", "Fit to the data"),
    (
        "scenarios",
        "Scenarios, and their differences from the model as it is",
    ),
    ("backtest", "Backtest"),
    ("comparison", "Rival models"),
    ("rival_parameters", "Each rival's estimates"),
    ("bifurcations", "Bifurcations"),
    ("sweep", "Cases"),
];
/// About two printed pages.
const MOST_ROWS: usize = 100;

pub struct Handout<'a> {
    pub study: &'a Link,
    pub report: &'a Report,
    /// Each with its SVG.
    pub figures: &'a [(Figure, String)],
    pub stamp: Option<Stamp>,
    /// Where Isocline is hosted. If it is empty, the link is only the part from `#` on.
    pub address: &'a str,
}

impl Handout<'_> {
    pub fn html(&self) -> String {
        let text = &self.study.text;
        let draft = Draft::parse(text).unwrap_or_default();
        let report = self.report;
        let title = element("", &super::entry::title(text));
        let source = draft.string("model").unwrap_or_default();
        let equations = typeset::model(&syntax::parse(source).unwrap_or_default());
        let answers = std::iter::once(report.lead()).chain(report.answers.iter().cloned());
        let figures = self.figures.iter().zip(1..).map(|((figure, svg), number)| {
            let caption = format!("Figure {number}. {}. {}", figure.title, figure.caption);
            format!("<figure>{svg}{}</figure>", element("figcaption", &caption))
        });
        let tables = TABLES.iter().filter_map(|(name, heading)| {
            Some(element("h3", heading) + &table(report.tables.get(*name)?))
        });
        let checks = report.checks.iter().map(|check| match check.passed {
            true => format!("<li>Passed: {}</li>", element("", &check.message())),
            false => format!(
                "<li class=\"failed\"><strong>Failed:</strong> {}</li>",
                element("", &check.message())
            ),
        });
        let methods = methods::without_findings(&draft, report);
        let sections = [
            ("Question", paragraphs(Some(description(text)))),
            ("Answer", paragraphs(answers)),
            ("Checks", list(checks.collect())),
            (
                "Model",
                format!(
                    "<div class=\"equations\">{equations}</div><pre>{}</pre>{}",
                    escape(source.trim()),
                    variants(&draft)
                ),
            ),
            ("Data", self.data(&draft)),
            ("Figures", figures.collect()),
            ("Tables", tables.collect()),
            ("Methods", paragraphs(methods.lines().map(String::from))),
            ("Link", self.link()),
        ];
        let filled = sections.into_iter().filter(|(_, body)| !body.is_empty());
        let body: String = filled
            .map(|(heading, body)| format!("<h2>{heading}</h2>\n{body}\n"))
            .collect();
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n{body}</html>\n",
            include_str!("handout.css")
        )
    }

    fn data(&self, draft: &Draft) -> String {
        let report = self.report;
        let source = match (draft.string("data.file"), draft.has("data.text")) {
            (Some(file), _) => format!("from the file {file}"),
            (None, true) => "from a table in the study".into(),
            (None, false) => "which were simulated".into(),
        };
        let size = report
            .tables
            .get("data")
            .map(|data| format!("The study uses {}, {source}.", count(data.rows(), "row")));
        let notes = report.data_notes.iter().map(|note| element("li", note));
        paragraphs(size) + &list(notes.collect())
    }

    /// As any link does by default, it leaves the author's own data out.
    fn link(&self) -> String {
        let whole = Link {
            stamp: self.stamp.clone(),
            ..self.study.clone()
        };
        let fragment = match whole
            .disclosed(Include::Nothing)
            .and_then(|link| link.encode())
        {
            Ok(fragment) => fragment,
            Err(error) => return element("p", &format!("There is no link. {}", error.message)),
        };
        let link = escape(format!("{}#{fragment}", self.address));
        let (opening, link) = match self.address {
            "" => (
                "Put this after the address of any copy of Isocline to open the study.",
                link.into_owned(),
            ),
            _ => (
                "This link opens the study.",
                format!("<a href=\"{link}\">{link}</a>"),
            ),
        };
        let private = if whole.private_parts().is_empty() {
            ""
        } else {
            " It leaves out the author's own data, which a reader must be given."
        };
        format!("<p>{opening}{private}</p><p class=\"link\">{link}</p>")
    }
}

/// The lines of each scenario and rival.
fn variants(draft: &Draft) -> String {
    let of_role = |role: Role| {
        let item = move |(name, lines): (String, Value)| {
            let words = match lines.as_str().unwrap_or_default().trim() {
                "" => "is the model as it is".into(),
                lines => format!("has `{}`", lines.replace('\n', "; ")),
            };
            element("li", &format!("The {} \"{name}\" {words}.", role.noun()))
        };
        draft.entries(role.section()).into_iter().map(item)
    };
    list(
        [Role::Scenario, Role::Rival]
            .into_iter()
            .flat_map(of_role)
            .collect(),
    )
}

/// Text within a tag, or within none. What stands between backticks is code.
fn element(tag: &str, text: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        1 if !tag.is_empty() => format!("<code>{}</code>", escape(part)),
        _ => escape(part).into_owned(),
    };
    let inner: String = text.split('`').enumerate().map(part).collect();
    match tag {
        "" => inner,
        _ => format!("<{tag}>{inner}</{tag}>"),
    }
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts
        .into_iter()
        .filter(|text| !text.is_empty())
        .map(|text| element("p", &text))
        .collect()
}

fn list(items: String) -> String {
    if items.is_empty() {
        items
    } else {
        format!("<ul>{items}</ul>")
    }
}

fn table(table: &Table) -> String {
    let row = |tag: &str, text: &dyn Fn(&str, &Column) -> String| {
        let cells = table.columns.iter().map(|(name, column)| {
            let class = if matches!(column, Column::Text(_)) {
                " class=\"text\""
            } else {
                ""
            };
            format!("<{tag}{class}>{}</{tag}>", escape(text(name, column)))
        });
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let head = row("th", &|name, _| name.replace('_', " "));
    let rows = (0..table.rows().min(MOST_ROWS))
        .map(|at| row("td", &|name, column| cell(name, column, at)));
    let more = match table.rows() {
        ..=MOST_ROWS => String::new(),
        all => format!("<p class=\"aside\">These are the first {MOST_ROWS} of {all} rows.</p>"),
    };
    format!(
        "<div class=\"table\"><table><thead>{head}</thead>{}</table></div>{more}",
        rows.collect::<String>()
    )
}
