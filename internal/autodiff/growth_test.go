package autodiff_test

import (
	"fmt"
	"slices"
	"testing"
)

// Each step uses the two values before it, so there are about 200,000 paths from the first to the last.
func TestSharedValuesAreNotFollowedAlongEveryPath(t *testing.T) {
	steps := func(code string) (text string) {
		for i := 2; i <= 26; i++ {
			text += fmt.Sprintf("%%v%d = %s %%v%d, %%v%d\n", i, code, i-1, i-2)
		}
		return text
	}
	loop := func(condition, body string) string {
		return "%n, %y = while 0, %x do (%i: int32[], %p: float64[4]) {\n" + condition + "\n} do (%j: int32[], %h: float64[4]) {\n" +
			"%next = add %j, 1\n" + body + "\n}"
	}
	for name, body := range map[string]string{
		"gathered rows": "%v0 = sin %x; %v1 = cos %x\n" + steps("add") + "%y = gather %v26, [1,2], 0",
		"totals":        "%v1 = sin %x\n" + loop("%more = less %i, 3; yield %more", "%v0 = add %h, %x\n"+steps("add")+"yield %next, %v26"),
		"conditions":    loop("%v0 = less %i, 3; %v1 = less %i, 5\n"+steps("and")+"yield %v26", "%s = sin %h; yield %next, %s"),
	} {
		m := parse(t, "x: float64[4]", body)
		_, b, err := gradientOf(t, m, "x")
		if err != nil {
			t.Fatal(err)
		}
		if ops := len(slices.Collect(b.Region.Walk())); ops > 20_000 {
			t.Errorf("%s: the gradient has %d ops", name, ops)
		}
	}
}
