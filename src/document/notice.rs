//! What a tab has to tell its user.

use super::browser::Refusal;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    NotSaved(Refusal),
    FileNotSaved(String),
    ResultNotSaved,
    /// Another tab had changed the study.
    Conflict,
    /// A file of another name went into a copy of the study with this title.
    Copied {
        file: String,
        title: String,
    },
    /// A file took the place of the study's data.
    Replaced {
        file: String,
    },
    /// A new file went on to a starter, and the study with this title has its earlier one again.
    Reverted {
        title: String,
    },
}

impl Notice {
    /// Whether it stops being true at the next edit, or once another study is open.
    pub fn is_about_last_step(&self) -> bool {
        matches!(
            self,
            Self::Copied { .. } | Self::Replaced { .. } | Self::Reverted { .. }
        )
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const KEEP_IT: &str = "Use Export to keep it as a file.";
        match self {
            Self::NotSaved(refusal) => {
                let cause = match refusal {
                    Refusal::Full => "full",
                    Refusal::Forbidden => "not allowed here",
                };
                write!(out, "This study is not being saved: the browser's storage is {cause}. {KEEP_IT}")
            }
            Self::FileNotSaved(file) => write!(
                out,
                "The browser would not store {file}, so this study will ask for it again after a reload. {KEEP_IT}"
            ),
            Self::ResultNotSaved => out.write_str(
                "The browser would not store this result. Use Export to keep its tables and figures.",
            ),
            Self::Conflict => out.write_str(
                "Another tab has changed this study, so this tab's edits are saved as a separate copy.",
            ),
            Self::Copied { file, title } => write!(
                out,
                "{file} is in a copy of the study. “{title}” keeps its own data, under My studies."
            ),
            Self::Replaced { file } => {
                write!(out, "{file} has replaced the earlier data. Undo brings them back.")
            }
            Self::Reverted { title } => write!(
                out,
                "This is a new study. “{title}” keeps its earlier data, under My studies."
            ),
        }
    }
}
