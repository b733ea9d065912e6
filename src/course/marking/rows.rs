//! How a student's rows differ from the right ones.

use std::collections::HashMap;

use crate::data::{DataType, Value};
use crate::script::Collected;
use crate::words::count;

/// How an answer's rows differ from the solution's.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    pub columns: Vec<String>,
    /// The student's columns, if they cannot be the wanted ones.
    pub other_columns: Option<Vec<String>>,
    pub missing: Vec<Vec<String>>,
    pub extra: Vec<Vec<String>>,
    /// The tables that it showed on, if those are not the ones in front of the student.
    pub unseen_tables: Option<Vec<(String, Collected)>>,
}

/// A cell as it is compared: 3 is 3.0, sums in another order agree, and NULL is not the text "NULL".
fn comparable(value: &Value, ty: &DataType) -> Option<String> {
    let text = (!value.is_null()).then_some(value.text(ty))?;
    let number = text.parse::<f64>().ok().filter(|number| ty.is_numeric() && number.abs() < 1e12);
    Some(number.map_or(text, |number| format!("{:.6}", number + 0.0)))
}

/// Each row's `columns`, as compared and as shown.
fn rows(table: &Collected, columns: &[usize]) -> Vec<(Vec<Option<String>>, Vec<String>)> {
    let cell = |row: &[Value], at: usize| {
        (comparable(&row[at], &table.fields[at].ty), row[at].text(&table.fields[at].ty))
    };
    table.rows.iter().map(|row| columns.iter().map(|column| cell(row, *column)).unzip()).collect()
}

/// Where each wanted column is among those given: by name where it has one, and else among the rest in order.
fn matching(given: &[String], wanted: &[String]) -> Vec<usize> {
    let mut free: Vec<_> = (0..given.len()).collect();
    let mut by_name = |name: &String| {
        Some(free.remove(free.iter().position(|at| given[*at].eq_ignore_ascii_case(name))?))
    };
    let named: Vec<_> = wanted.iter().map(&mut by_name).collect();
    let mut free = free.into_iter();
    named.into_iter().filter_map(|found| found.or_else(|| free.next())).collect()
}

impl Difference {
    pub(super) fn between(given: &Collected, wanted: &Collected, is_ordered: bool) -> Option<Self> {
        let names = |table: &Collected| {
            table.fields.iter().map(|field| field.name.clone()).collect::<Vec<_>>()
        };
        let given_columns = names(given);
        let columns = names(wanted);
        if given_columns.len() != columns.len() {
            return Some(Self { columns, other_columns: Some(given_columns), ..Self::default() });
        }
        let given = rows(given, &matching(&given_columns, &columns));
        let wanted = rows(wanted, &(0..columns.len()).collect::<Vec<_>>());
        let only_in = |these: &[(Vec<Option<String>>, Vec<String>)],
                       those: &[(Vec<Option<String>>, Vec<String>)]| {
            let mut spare = HashMap::<_, i64>::new();
            for (row, _) in those {
                *spare.entry(row).or_default() += 1;
            }
            let is_unmatched =
                |row| *spare.entry(row).and_modify(|left| *left -= 1).or_insert(-1) < 0;
            let unmatched: Vec<_> = these.iter().map(|(row, _)| row).map(is_unmatched).collect();
            these
                .iter()
                .zip(unmatched)
                .filter(|(_, is)| *is)
                .map(|((_, shown), _)| shown.clone())
                .collect::<Vec<_>>()
        };
        let missing = only_in(&wanted, &given);
        let extra = only_in(&given, &wanted);
        let is_misordered =
            is_ordered && !given.iter().map(|row| &row.0).eq(wanted.iter().map(|row| &row.0));
        (is_misordered || !missing.is_empty() || !extra.is_empty()).then(|| Self {
            columns,
            missing,
            extra,
            ..Self::default()
        })
    }

    pub(super) fn sentence(&self) -> String {
        if let Some(found) = &self.other_columns {
            return format!(
                "It gives the columns {}, and the task asks for {}.",
                found.join(", "),
                self.columns.join(", ")
            );
        }
        let missing = count(self.missing.len() as u64, "row");
        let extra = count(self.extra.len() as u64, "row");
        let fault = match (self.missing.len(), self.extra.len()) {
            (0, 0) => "gives the right rows in the wrong order".to_owned(),
            (_, 0) => format!("misses {missing}"),
            (0, _) => format!("gives {extra} too many"),
            _ => format!("misses {missing}, and gives {extra} that should not be there"),
        };
        match self.unseen_tables {
            Some(_) => {
                format!("It is right for the rows that you saw, but on other data it {fault}.")
            }
            None => format!("It {fault}."),
        }
    }

    /// A line for each row, starting with `-` if it is missing and `+` if it is extra.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let signed = [("-", &self.missing), ("+", &self.extra)];
        signed.into_iter().flat_map(|(sign, rows)| {
            rows.iter().map(move |row| format!("{sign} {}", row.join(", ")))
        })
    }
}
