package wall

// A date is a count of days from 1 March of the year -400, so that the arithmetic is unsigned and a
// leap day is the last day of its year. Years here are yearShift more than the calendar's.
const (
	yearShift      = 400
	daysIn400Years = 146097
	date1970       = 719468 + daysIn400Years
)

var (
	monthLength = [13]uint32{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	sinceMarch  = [13]uint32{0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}
)

func dateOf(t int64) uint32 { return uint32(uint64(t+date1970*day) / day) }

func split(t int64) (date, h, m, s uint32) {
	rest := uint32(uint64(t+date1970*day) % day)
	return dateOf(t), rest / hour, rest / minute % 60, rest % minute
}

func join(date, h, m, s uint32) int64 {
	return (int64(date)-date1970)*day + int64(h*hour+m*minute+s)
}

type month struct {
	year, number uint32
	first        uint32 // the date of its first day
}

func monthAt(year, number uint32) month {
	y := year
	if number <= 2 {
		y--
	}
	return month{year, number, y*365 + y/4 - y/100 + y/400 + sinceMarch[number]}
}

func monthOf(date uint32) month {
	quarters := 4*date + 3
	century, inCentury := quarters/daysIn400Years, quarters%daysIn400Years|3
	year, inYear := 100*century+inCentury/1461, inCentury%1461/4
	number := (5*inYear + 461) / 153
	if number > 12 {
		year, number = year+1, number-12
	}
	return month{year, number, date - inYear + sinceMarch[number]}
}

func (m month) length() uint32 {
	if m.number == 2 && m.year%4 == 0 && (m.year%100 != 0 || m.year%400 == 0) {
		return 29
	}
	return monthLength[m.number]
}

// firstWeekday counts from Sunday. Date 0 was a Wednesday.
func (m month) firstWeekday() uint32 { return (m.first + 3) % 7 }
