//! A script with its tables and settings, as a PySpark program for `spark-submit`.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::{Environment, Language, literal, sql};
use crate::data::files::{FileTable, Format};
use crate::error::{Error, Result, Span};

fn quoted(text: &str) -> String {
    literal::string(text, Language::Python)
}

/// A setting that was pinned overrules the script, so the script's own line for it is switched off.
fn without_overruled(source: &str, language: Language, environment: &Environment) -> String {
    let sets = |name: &String| {
        let name = regex_lite::escape(name);
        let pattern = match language {
            Language::Sql => format!(r"(?im)\bSET\s+{name}\s*=[^;]*"),
            _ => format!(r#"(["']){name}["']\s*,\s*(?:[^()]|\([^()]*\))*"#),
        };
        Regex::new(&pattern).ok()
    };
    environment.settings.what_if.pinned.iter().fold(source.to_owned(), |source, (name, value)| {
        let pinned = if language == Language::Sql {
            format!("SET {name} = {value}")
        } else {
            format!("${{1}}{name}${{1}}, ${{1}}{value}${{1}}")
        };
        sets(name)
            .map_or(source.clone(), |pattern| pattern.replace_all(&source, pinned).into_owned())
    })
}

fn reader(name: &str, table: &FileTable, folder: &str) -> String {
    let schema: Vec<_> = table
        .fields
        .iter()
        .map(|field| format!("{} {}", literal::identifier(&field.name), field.ty))
        .collect();
    let schema = quoted(&schema.join(", "));
    let copy =
        format!("str(Path(__file__).resolve().parent / {} / {})", quoted(folder), quoted(name));
    let read = match table.format {
        Format::Parquet => {
            let original = std::path::absolute(&table.locations[0]).unwrap_or_default();
            format!("parquet({})", quoted(&original.to_string_lossy()))
        }
        Format::Json => format!("json(\n    {copy},\n    schema={schema},\n)"),
        Format::Csv => {
            let lines = if table.is_multiline() { " multiLine=True," } else { "" };
            format!(
                "csv(\n    {copy},\n    schema={schema},\n    header=True, escape='\"',{lines}\n)"
            )
        }
    };
    format!("spark.read.{read}.createOrReplaceTempView({})\n", quoted(name))
}

/// What the playground lays over a script and Spark has no setting for.
pub fn not_carried(environment: &Environment) -> Vec<&'static str> {
    let what_if = &environment.settings.what_if;
    let all = [
        (what_if.join_type.is_some(), "the join type"),
        (what_if.hints.is_some(), "the hint"),
        (!what_if.declared.sizes.is_empty(), "the sizes that tables stand for"),
        (!what_if.declared.hot.is_empty(), "the hot keys"),
    ];
    all.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name).collect()
}

/// A line of Python that runs a SQL statement, and prints what joinlab would print.
fn sql_as_python(statement: &str) -> String {
    let call = format!("spark.sql({})", quoted(statement));
    let first_word = statement.split_whitespace().next().unwrap_or_default();
    match first_word.to_uppercase().as_str() {
        "EXPLAIN" => format!("print({call}.first()[0])\n"),
        "SET" | "RESET" | "CREATE" | "INSERT" | "DROP" | "CACHE" | "UNCACHE" | "CLEAR"
        | "ANALYZE" | "REFRESH" => format!("{call}\n"),
        _ => format!("{call}.show({}, truncate=False)\n", sql::SHOWN_ROWS),
    }
}

fn text(
    source: &str,
    language: Language,
    environment: &Environment,
    file: &str,
    folder: &str,
) -> Result<String> {
    let is_lost_in_a_copy =
        |table: &FileTable| table.format != Format::Parquet && table.partition_columns > 0;
    if let Some((name, _)) = environment.tables.iter().find(|(_, table)| is_lost_in_a_copy(table)) {
        return Err(Error::unsupported(format_args!(
            "copying `{name}`, which is a partitioned table of text files"
        )));
    }
    let source = without_overruled(source, language, environment);
    let body = match language {
        Language::Python => source,
        Language::Sql => sql::statements(&source, Span::new(0, source.len()))?
            .into_iter()
            .map(|span| sql_as_python(&source[span.start..span.end]))
            .collect(),
        Language::Scala => {
            return Err(Error::unsupported("turning Scala into a PySpark program")
                .help("Ctrl-S saves it for spark-shell -I"));
        }
    };
    let settings = &environment.settings;
    let executors = settings.executors.to_string();
    let configs = [("spark.executor.instances", executors.as_str())]
        .into_iter()
        .chain(settings.all_written());
    let configs: String = configs
        .map(|(name, value)| format!("    .config({}, {})\n", quoted(name), quoted(value)))
        .collect();
    let readers: String =
        environment.tables.iter().map(|(name, table)| reader(name, table, folder)).collect();
    let paths = if readers.contains("Path(") { "from pathlib import Path\n\n" } else { "" };
    Ok(format!(
        "# Run this on Spark, and then watch what it did:\n\
         #   mkdir logs\n\
         #   spark-submit -c spark.eventLog.enabled=true -c spark.eventLog.dir=logs {file}\n\
         #   joinlab replay logs\n\
         {paths}from pyspark.sql import SparkSession\n\n\
         spark = (\n    SparkSession.builder.appName(\"joinlab\")\n{configs}    .getOrCreate()\n)\n{readers}\n{}\n\nspark.stop()\n",
        body.trim_end()
    ))
}

/// Writes the program in `folder` under a name that is free, with a clean copy of each text table
/// beside it.
pub fn write(
    source: &str,
    language: Language,
    environment: &Environment,
    folder: &Path,
) -> Result<PathBuf> {
    let stems =
        (1..).map(
            |number| {
                if number == 1 { "spark_job".to_owned() } else { format!("spark_job_{number}") }
            },
        );
    let mut names = stems.map(|stem| (format!("{stem}.py"), format!("{stem}_tables")));
    let (file, tables) = names
        .find(|(file, tables)| !folder.join(file).exists() && !folder.join(tables).exists())
        .unwrap_or_default();
    let program = text(source, language, environment, &file, &tables)?;
    let write = |path: PathBuf, bytes: &[u8]| {
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, bytes));
        written.map_err(|error| Error::cannot_write(&path, &error))
    };
    for (name, table) in
        environment.tables.iter().filter(|(_, table)| table.format != Format::Parquet)
    {
        let path = |part| {
            folder
                .join(&tables)
                .join(name)
                .join(format!("part-{part}.{}", table.format.label().to_lowercase()))
        };
        table.contents().enumerate().try_for_each(|(part, bytes)| write(path(part), bytes))?;
    }
    write(folder.join(&file), program.as_bytes()).map(|()| folder.join(file))
}
