package state

import (
	"sync"
	"weak"
)

type page = [pageSize]byte

// slabPages are made at a time, so that the system can back them with huge pages.
const slabPages = 64

// freePages holds its pages weakly: each stays for as long as any other of its slab is in use, and a slab that is all free is collected.
// A sync.Pool would forget pages that their slab still keeps alive, and the heap would creep up.
var freePages struct {
	sync.Mutex
	list []weak.Pointer[page]
}

func newPage() []byte {
	freePages.Lock()
	defer freePages.Unlock()
	for last := len(freePages.list) - 1; last >= 0; last-- {
		free := freePages.list[last].Value()
		if freePages.list = freePages.list[:last]; free != nil {
			return free[:]
		}
	}
	slab := make([]page, slabPages)
	adviseHugePages(slab)
	for i := slabPages - 1; i > 0; i-- {
		freePages.list = append(freePages.list, weak.Make(&slab[i]))
	}
	return slab[0][:]
}

func freePage(p *page) {
	handle := weak.Make(p)
	freePages.Lock()
	defer freePages.Unlock()
	freePages.list = append(freePages.list, handle)
}
