package bytesize

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"64GB": "64 GB", "64 GiB": "64 GB", "1.5g": "1.5 GB", "2048kB": "2 MB", "30720K": "30 MB",
		"64": "", "-1GB": "", "GB": "", "1e9MB": "", "99999999999TB": "",
	} {
		if size, err := Parse(text); (err != nil) != (want == "") || (err == nil && size.String() != want) {
			t.Errorf("%q gave %s, %v", text, size, err)
		}
	}
}
