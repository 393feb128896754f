//! `tetrace trace`, which traces a table of rays and writes a table of hits.

use crate::Studio;

#[test]
fn each_ray_gets_a_row_for_each_frame_whether_it_hits_or_not() {
    let studio = Studio::new();
    studio.write(
        "a.toml",
        "fps = 1\nrender.frames = '1-2'\nassets.cube.file = 'cube.obj'
        place = [{ asset = 'cube', name = '=1, \"é\"', position = [5000, 0, 0], heading = 0, pace = 2 }]",
    );
    studio.write("rays.csv", "Scan 1\r\nX;Y;Z;DX;DY;DZ\r\n5000,5;0,5;-3;0;0;4\r\n0;0;0;0;1;0\r\n");
    studio.says("trace a.toml --rays rays.csv --report report.json", 0, "1 of 2 rays hit");
    for (frame, row) in [(1, "1,3.0,5000.5,0.5,0.0"), (2, "1,5.0,5000.5,0.5,2.0")] {
        let text = studio.read_text(&format!("output/a.000{frame}.csv"));
        assert_eq!(text, format!("ray,distance,x,y,z,copy\n{row},\"'=1, \"\"é\"\"\"\n2,,,,,\n"));
    }
    assert_eq!(studio.report()["frames"][1]["hits"], 1);
    studio.says("trace cube.obj --rays rays.csv -o rays.csv", 2, "would replace");
    studio.says("trace a.toml --rays rays.csv -o hits.csv", 2, "####");
    for (text, cause) in [
        ("x,y,z\n1,2,3", "x, y, z, dx, dy and dz"),
        ("x,y,z,dx,dy,dz\n1,2,3,0,0,0", "line 2: its direction is zero"),
    ] {
        studio.write("rays.csv", text);
        studio.says("trace a.toml --rays rays.csv", 3, cause);
    }
}
