//! Prints the PTX that a real program would hand to the CUDA driver.

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/lane.ptx"));

fn main() {
    print!("{PTX}");
}
