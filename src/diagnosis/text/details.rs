//! What the formatted mode prints under its tree: the fields of each operator, and the subqueries.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::tree::{self, NumberedLine, PrintedOperator};
use crate::diagnosis::arguments::pattern;
use crate::diagnosis::names;
use crate::error::Result;

/// The fields of a formatted plan, and its subqueries. Each goes by the number of an operator.
#[derive(Default)]
pub(super) struct FormattedDetails {
    fields: HashMap<u32, Vec<(String, String)>>,
    subqueries: Vec<(u32, PrintedOperator)>,
}

/// The words of a line of a formatted tree, and the number in brackets that follows them.
fn split(line: &str) -> Option<(&str, u32)> {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([^\[]*?) \((\d+|unknown)\)(,|\.| <|$)"));
    // Most lines are of the simple mode, and long.
    let start = line.split('[').next().filter(|start| start.contains(" ("))?;
    let found = NUMBERED.captures(start)?;
    // An operator of a cached plan may be numbered `unknown`.
    Some((found.get(1)?.as_str().trim(), found[2].parse().unwrap_or(0)))
}

pub(super) fn number_of(line: &str) -> Option<u32> {
    split(line).map(|(_, number)| number)
}

impl FormattedDetails {
    /// Gives the number of lines that belong to the plan.
    pub fn read(&mut self, lines: &[NumberedLine]) -> Result<usize> {
        static BLOCK: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^\((\d+)\) \w(?:.*Reuses operator id: (\d+))?"));
        static HOST: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^Subquery:\d+ Hosting operator id = (\d+) .*?= (.*)"));
        let mut block = None;
        let mut length = 0;
        let mut next = 0;
        let mut subquery_lines = 0;
        while let Some(line) = lines.get(next) {
            let text = line.text.trim();
            next += 1;
            if let Some(start) = BLOCK.captures(text) {
                block = start[1].parse().ok();
                let reused =
                    start.get(2).map(|number| ("Reuses".to_owned(), number.as_str().to_owned()));
                self.fields.extend(block.map(|number| (number, Vec::from_iter(reused))));
            } else if let Some(host) = HOST.captures(text) {
                let has_tree =
                    lines.get(next).is_some_and(|first| number_of(&first.text).is_some());
                if has_tree && let Ok(number) = host[1].parse() {
                    let (root, tree_length) = tree::read(&lines[next..])?;
                    let text = format!("Subquery {}", &host[2]);
                    self.subqueries.push((
                        number,
                        PrintedOperator { text, inputs: vec![root], initial: None },
                    ));
                    next += tree_length;
                    subquery_lines += tree_length;
                    tree::check_size(line, 0, subquery_lines)?;
                }
            } else if let (Some(number), Some((name, value))) = (block, text.split_once(": ")) {
                let name = name.split(" [").next().unwrap_or(name).trim();
                self.fields.entry(number).or_default().push((name.to_owned(), value.to_owned()));
            } else {
                continue;
            }
            length = next;
        }
        Ok(length)
    }

    /// The subqueries of each operator that has any.
    pub fn subqueries(&self) -> HashMap<u32, Vec<&PrintedOperator>> {
        let mut by_host = HashMap::<_, Vec<_>>::new();
        for (host, subquery) in &self.subqueries {
            by_host.entry(*host).or_default().push(subquery);
        }
        by_host
    }

    fn field(&self, number: u32, name: &str) -> Option<&str> {
        let fields = self.fields.get(&number)?;
        fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    /// An operator's line as the simple mode would print it, as far as joinlab reads that.
    pub fn line_of(&self, in_tree: &str) -> String {
        let Some((words, number)) = split(in_tree) else { return in_tree.to_owned() };
        let field = |name| self.field(number, name);
        let name = names::first_word(words);
        let arguments = match names::spark_name(name) {
            "Scan" => {
                return format!("{words} [] Location: {}", field("Location").unwrap_or_default());
            }
            "HashAggregate" if field("Keys").is_some() => {
                let [keys, functions] =
                    ["Keys", "Functions"].map(|name| field(name).unwrap_or_default());
                format!("(keys={keys}, functions={functions})")
            }
            "ReusedExchange" => {
                let original = field("Reuses").and_then(|number| number.parse().ok());
                original
                    .and_then(|original| self.field(original, "Arguments"))
                    .unwrap_or_default()
                    .to_owned()
            }
            join if join.ends_with("Join") || join == "CartesianProduct" => {
                let keys = ["Left keys", "Right keys", "Arguments"].into_iter().filter_map(field);
                let kind_and_side = words.split_whitespace().skip(1);
                let kind = field("Join type").filter(|kind| !words.contains(kind));
                let condition = field("Join condition").filter(|condition| *condition != "None");
                let parts: Vec<_> =
                    keys.chain(kind).chain(kind_and_side).chain(condition).collect();
                parts.join(", ")
            }
            _ => ["Arguments", "Condition", "Output"]
                .into_iter()
                .find_map(field)
                .unwrap_or_default()
                .to_owned(),
        };
        format!("{name} {arguments}")
    }
}
