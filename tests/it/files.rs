//! `spark.read` gives what Spark gives, or refuses. What it gives is in `tests/spark/files.txt`.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Decimal128Array, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::shell::Shell;

#[test]
fn what_spark_reads_in_a_way_of_its_own_is_refused_at_its_line() {
    for (name, text, words) in [
        ("t.csv", "k,v\n1,a\n2,\"open\n3,c\n", "t.csv:3: a quote that opens here is not closed"),
        ("t.csv", "k,v\n1,\"say \"\"hi\"\" now\"\n", "t.csv:2: a quote inside a cell"),
        ("t.json", "{\"k\": 1}\n{\"k\": NaN}\n", "t.json:2"),
    ] {
        let format = name.trim_start_matches("t.");
        let script = format!("spark.read.option('header', True).{format}('{name}').show()");
        Shell::new().write(name, text).write("a.py", script).run("run a.py").fails_saying(&[words]);
    }
}

#[test]
fn a_column_of_an_unknown_type_blocks_only_a_query_that_uses_it() {
    let shell = Shell::new();
    let script = "t = spark.read.parquet('t.parquet')\nprint(t.select('k').first().k)\nt.show()";
    let key: ArrayRef = Arc::new(Int64Array::from(vec![7]));
    let rows = RecordBatch::try_from_iter([
        ("k", key),
        ("m", Arc::new(BinaryArray::from_vec(vec![b"x"]))),
    ])
    .unwrap();
    let mut file = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    file.write(&rows).unwrap();
    shell.write("t.parquet", file.into_inner().unwrap()).write("a.py", script);
    assert_eq!(shell.run("run a.py").fails_saying(&["the column `m`"]).output, "7\n");
}

#[test]
fn a_folder_for_each_value_adds_a_column_to_a_table() {
    let shell = Shell::new();
    shell
        .write("t/day=1/shop=a%2Fb/part.csv", "n\n5\n")
        .write("t/day=2/shop=__HIVE_DEFAULT_PARTITION__/part.csv", "n\n6\n");
    let script = "for t in [spark.read.csv('t', header=True), spark.read.csv('t/day=1', header=True), spark.table('t')]:\n    print([tuple(row) for row in t.orderBy('n').collect()])";
    let printed =
        "[('5', 1, 'a/b'), ('6', 2, None)]\n[('5', 'a/b')]\n[(5, 1, 'a/b'), (6, 2, None)]\n";
    assert_eq!(shell.write("a.py", script).run("run a.py --table t=t").output, printed);
}

#[test]
fn a_command_replaces_its_own_output_and_nothing_else() {
    let shell = Shell::new();
    shell.pipe("12\n", "exercise copied-rows --plain");
    shell.run("hand-in --out a.json").says(&[]);
    for (command, file) in [("export 1", "notes.md"), ("grade a.json", "marks.txt")] {
        let line = format!("{command} --out {file}");
        shell.write(file, "my notes").run(&line).fails_saying(&["--force"]);
        assert_eq!(shell.read(file), "my notes");
        shell.run(&format!("{line} --force")).says(&[]);
        shell.run(&line).says(&[]);
    }
}

#[test]
fn a_lesson_reads_only_inside_its_folder() {
    let shell = Shell::new();
    shell.write("private/p.csv", "k\n1\n").write("course/fine.csv", "k\n1\n");
    let mut outside =
        vec!["../private/p.csv".to_owned(), shell.path("private/p.csv").display().to_string()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../private/p.csv", shell.path("course/link.csv")).unwrap();
        outside.push("link.csv".to_owned());
    }
    let export = |table: &str| {
        let lesson = format!(
            "+++\nid = 't'\ntitle = 'T'\ntables = ['p = {table}']\n+++\n\n## Step\n\nWords.\n\n```sql\nSELECT * FROM p\n```\n"
        );
        shell.write("course/l.md", lesson).run("export course/l.md --out page.html")
    };
    export("fine.csv").says(&[]);
    for table in outside {
        export(&table).fails_saying(&["outside the lesson's folder"]);
    }
}

/// A file of more than 1 MiB stays on disk, and each task reads its own part of it.
#[test]
fn a_large_parquet_file_gives_each_row_once() {
    const ROWS: i64 = 300_000;
    let numbers =
        |of: fn(i64) -> i64| Arc::new((0..ROWS).map(of).collect::<Int64Array>()) as ArrayRef;
    let rows =
        RecordBatch::try_from_iter([("k", numbers(|row| row)), ("v", numbers(|row| row % 7))])
            .unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    for start in (0..rows.num_rows()).step_by(50_000) {
        writer.write(&rows.slice(start, 50_000)).unwrap();
        writer.flush().unwrap();
    }
    let file = writer.into_inner().unwrap();
    assert!(file.len() > 1 << 20);
    let script = "spark.conf.set('spark.sql.files.maxPartitionBytes', '300k')\n\
        t = spark.read.parquet('t.parquet')\n\
        print(t.count(), t.where('v = 3').selectExpr('sum(k)').first()[0])";
    let sum: i64 = (0..ROWS).filter(|row| row % 7 == 3).sum();
    let ended = Shell::new().write("t.parquet", file).write("a.py", script).run("run a.py");
    assert_eq!(ended.output, format!("{ROWS} {sum}\n"));
}

/// The same rows, once as a Parquet file that has dictionaries and once as one that has none.
#[test]
fn dictionaries_and_short_decimals_give_the_same_rows_as_plain_columns() {
    const ROWS: usize = 40_000;
    let words = |list: &[&str]| {
        Arc::new(list.iter().cycle().take(ROWS).map(Some).collect::<StringArray>()) as ArrayRef
    };
    let prices = (0..ROWS as i128).map(|row| (row % 11 != 0).then_some(row % 500 - 100));
    let prices = prices.collect::<Decimal128Array>().with_precision_and_scale(15, 2).unwrap();
    let columns = [
        ("mode", words(&["AIR", "RAIL", ""])),
        ("flag", words(&["x", "1", "né", "1"])),
        ("price", Arc::new(prices)),
    ];
    let rows = RecordBatch::try_from_iter(columns).unwrap();
    let script = "
        SELECT mode, flag, count(*), sum(price * 3 - 1), min(price), max(price) FROM t
        WHERE mode LIKE '%AI%' OR flag > 'm' GROUP BY mode, flag ORDER BY mode, flag;
        SELECT count(*) FROM t WHERE flag = '1' AND flag = 1 AND mode <=> 'AIR' AND price < 0.5;
        SELECT a.mode, count(b.flag) FROM t a LEFT JOIN (SELECT DISTINCT price, flag FROM t WHERE flag = 'x') b
        ON a.price = b.price GROUP BY a.mode ORDER BY a.mode";
    let [coded, plain] = [true, false].map(|has_dictionaries| {
        let properties =
            WriterProperties::builder().set_dictionary_enabled(has_dictionaries).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties)).unwrap();
        writer.write(&rows).unwrap();
        let shell = Shell::new();
        shell
            .write("t.parquet", writer.into_inner().unwrap())
            .write("a.sql", script)
            .run("run a.sql --table t=t.parquet")
            .output
    });
    assert_eq!(coded.matches("|RAIL|").count(), 4, "{coded}");
    assert_eq!(coded, plain);
}

#[test]
fn words_from_a_parquet_dictionary_are_spelt_out() {
    let long = "a word that is so long that its column is spelt out at once, and not kept as codes";
    let lists = [
        [Some(""), Some("né"), Some("AIR")],
        [Some("AIR"), None, Some("FOB")],
        [Some(long), Some("AIR"), Some("b")],
    ];
    let group = |words: [Option<&str>; 3]| {
        let words: StringArray = words.into_iter().cycle().take(6).collect();
        RecordBatch::try_from_iter_with_nullable([("w", Arc::new(words) as ArrayRef, true)])
            .unwrap()
    };
    let mut writer = ArrowWriter::try_new(Vec::new(), group(lists[0]).schema(), None).unwrap();
    for words in lists {
        writer.write(&group(words)).unwrap();
        writer.flush().unwrap();
    }
    let script = "t = spark.read.parquet('t.parquet')\n\
        print('|'.join([str(row.w) for row in t.collect()]), t.where(\"w IN ('AIR', '')\").count())";
    let words = lists.map(|words| words.map(|word| word.unwrap_or("None")).repeat(2).join("|"));
    let ended = Shell::new()
        .write("t.parquet", writer.into_inner().unwrap())
        .write("a.py", script)
        .run("run a.py");
    assert_eq!(ended.output, format!("{} 8\n", words.join("|")));
}
