package markdown

import (
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	source := strings.ReplaceAll(`# The '_metadata' column, again

| a |
|---|
| [link](a.md#b) ![image](c.png) '[code](d.md)' |

## Time-outs
## Time-outs

<!-- ci: skip, it needs a cluster -->
'''sh
# no heading
'''

'''go
x()
'''
`, "'", "`")
	want := Page{
		Path:    "page.md",
		Anchors: []string{"the-_metadata-column-again", "time-outs", "time-outs-1"},
		Links:   []string{"a.md#b", "c.png"},
		Spans:   []string{"_metadata", "[code](d.md)"},
		Blocks: []Block{
			{Place: "page.md:11", Language: "sh", Text: "# no heading\n", Mark: "skip", Argument: "it needs a cluster"},
			{Place: "page.md:15", Language: "go", Text: "x()\n"},
		},
	}
	if got := Parse("page.md", []byte(source)); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
