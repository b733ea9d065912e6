//! An asciicast, version 2.

use serde_json::json;

use super::Handout;
use super::film::{CellStyle, Film, Run, Setting};
use crate::error::Result;

fn styled(film: &Film, run: &Run) -> String {
    let CellStyle { ink, paper, is_bold, is_underlined, is_crossed_out } = film.looks[run.look];
    let colour = |(layer, wanted, plain): (u8, u32, u32)| {
        let [_, red, green, blue] = wanted.to_be_bytes();
        (wanted != plain).then(|| format!(";{layer};2;{red};{green};{blue}"))
    };
    let colours =
        [(38, ink, film.plain[0]), (48, paper, film.plain[1])].into_iter().filter_map(colour);
    let marks = [(is_bold, ";1"), (is_underlined, ";4"), (is_crossed_out, ";9")]
        .into_iter()
        .filter(|(is_on, _)| *is_on);
    format!(
        "\x1b[0{}m{}",
        colours.chain(marks.map(|(_, code)| code.to_owned())).collect::<String>(),
        run.text
    )
}

pub(super) fn write(handout: &Handout) -> Result<String> {
    let film = Film::record(handout, &Setting::moving(handout))?;
    let (frames, end) = film.timed(|cue| cue.seconds);
    let event = |seconds: f32, text: String| format!("[{seconds:.2}, \"o\", {}]\n", json!(text));
    let header = json!({ "version": 2, "width": film.size.0, "height": film.size.1, "title": handout.talk.title });
    let mut cast = format!("{header}\n") + &event(0.0, "\x1b[2J\x1b[?25l".to_owned());
    let mut shown: &[usize] = &[];
    for (seconds, frame) in frames {
        let mut changes = String::new();
        for (row, line) in
            frame.iter().enumerate().filter(|(row, line)| shown.get(*row) != Some(line))
        {
            let old = shown.get(row).map_or(&[][..], |old| &film.lines[*old]);
            let mut cursor = None;
            for run in film.lines[*line].iter().filter(|run| !old.contains(run)) {
                if cursor.replace(run.column + run.cells) != Some(run.column) {
                    changes += &format!("\x1b[{};{}H", row + 1, run.column + 1);
                }
                changes += &styled(&film, run);
            }
        }
        cast.extend((!changes.is_empty()).then(|| event(seconds, changes)));
        shown = frame;
    }
    Ok(cast + &event(end, "\x1b[0m\x1b[?25h".to_owned()))
}
