//! TFHE-rs as a process of its own, so that it gets the link-time optimisation and the huge pages that its
//! documentation advises, and so that a change to whorl does not compile it again.
//!
//! It answers each line of its input with one line:
//!
//! | Request | Answer |
//! |---|---|
//! | `time WORK`, with a name that [`work::task`] knows | seconds |
//! | `netlist BITS PATH`, with the inputs as 0s and 1s | its number of levels |
//! | `levels FIRST END` | seconds |
//! | `outputs COUNT` | the last wires as 0s and 1s |

mod netlist;
mod work;

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;

use netlist::Netlist;

fn seconds(work: impl FnOnce()) -> String {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64().to_string()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut tasks = HashMap::new();
    let mut netlist = None;
    for line in std::io::stdin().lines() {
        let line = line?;
        let words: Vec<&str> = line.splitn(3, ' ').collect();
        let answer = match (&words[..], &mut netlist) {
            (&["time", name], _) => {
                if !tasks.contains_key(name) {
                    tasks.insert(name.to_owned(), work::task(name).ok_or("no such work")?);
                }
                seconds(tasks.get_mut(name).ok_or("no such work")?)
            }
            (&["netlist", bits, path], place) => {
                let bits: Vec<bool> = bits.bytes().map(|bit| bit == b'1').collect();
                let read = Netlist::new(&std::fs::read_to_string(path)?, &bits);
                place.insert(read).levels().to_string()
            }
            (&["levels", first, end], Some(netlist)) => {
                let levels = first.parse()?..end.parse()?;
                seconds(|| netlist.run(levels))
            }
            (&["outputs", count], Some(netlist)) => {
                let bits = netlist.outputs(count.parse()?).into_iter();
                bits.map(|bit| if bit { '1' } else { '0' }).collect()
            }
            _ => return Err(format!("no such request: {line}").into()),
        };
        println!("{answer}");
    }
    Ok(())
}
