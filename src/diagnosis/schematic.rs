//! A small script whose join moves rows as a real one does, for the lanes to play.

use super::{JoinFacts, ReadPlan};
use crate::plan::logical::{JoinType, Side};
use crate::plan::physical::Strategy;

/// Made-up keys. Each side has one that the other lacks.
const MANY_KEYS: [u8; 12] = [11, 12, 13, 11, 14, 15, 12, 16, 13, 19, 11, 15];
const FEW_KEYS: [u8; 7] = [11, 12, 13, 14, 15, 16, 17];
/// A nested loop makes a row of nearly every pair, so it gets fewer.
const KEYS_IN_A_LOOP: [usize; 2] = [4, 3];
const LONGEST_NAME: usize = 20;

/// A name that needs no quotes.
fn identifier(text: &str, otherwise: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    name.truncate(LONGEST_NAME);
    if name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        name
    } else {
        otherwise.to_owned()
    }
}

fn sql_join_type(join: &JoinFacts) -> &'static str {
    match &join.kind {
        None | Some(JoinType::Cross) => "inner",
        // Both keep every left row, as a left outer join does.
        Some(JoinType::LeftSingle | JoinType::Existence(_)) => "left outer",
        Some(kind) => kind.sql(),
    }
}

impl ReadPlan {
    /// PySpark for the join at `index`, with its strategy, its type, and the names of its tables.
    pub fn schematic_script(&self, index: usize, join: &JoinFacts) -> String {
        let small = join.build.unwrap_or(Side::Right);
        let is_loop = matches!(join.strategy, Strategy::Cartesian | Strategy::BroadcastNestedLoop);
        let mut names = Side::BOTH.map(|side| identifier(&self.side(index, side).subject, "rows"));
        if names[0].eq_ignore_ascii_case(&names[1]) {
            names[1] += "_again";
        }
        let key = identifier(join.keys[0].first().map_or("", String::as_str), "key");
        let mut lines = vec![
            r#"spark.conf.set("spark.sql.adaptive.enabled", False)"#.to_owned(),
            r#"spark.conf.set("spark.sql.shuffle.partitions", 4)"#.to_owned(),
            r#"spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)"#.to_owned(),
        ];
        for (side, name) in Side::BOTH.into_iter().zip(&names) {
            let keys = match (side == small, is_loop) {
                (false, false) => &MANY_KEYS[..],
                (true, false) => &FEW_KEYS[..],
                (false, true) => &MANY_KEYS[..KEYS_IN_A_LOOP[0]],
                (true, true) => &FEW_KEYS[1..=KEYS_IN_A_LOOP[1]],
            };
            let rows = format!(
                r#"spark.createDataFrame([(k,) for k in {keys:?}], "`{key}` int not null")"#
            );
            let stays_put = join.strategy.shuffles() && self.exchange_under(index, side).is_none();
            lines.push(if stays_put {
                format!(r#"{rows}.coalesce(1).write.bucketBy(4, "{key}").saveAsTable("{name}")"#)
            } else {
                format!(r#"{rows}.createTempView("{name}")"#)
            });
        }
        let [left, right] = &names;
        let test = match (is_loop, &join.condition) {
            (false, _) => format!("ON `{left}`.`{key}` = `{right}`.`{key}`"),
            (true, Some(_)) => format!("ON `{left}`.`{key}` < `{right}`.`{key}`"),
            (true, None) => String::new(),
        };
        lines.push(format!(
            r#"spark.sql("SELECT /*+ {}(`{}`) */ * FROM `{left}` {} JOIN `{right}` {test}").collect()"#,
            join.strategy.hint().name(),
            names[small as usize],
            sql_join_type(join),
        ));
        lines.join("\n")
    }
}
