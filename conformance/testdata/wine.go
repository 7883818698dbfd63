// .ci/platforms adds this file to the programs that it runs under Wine 8, which lacks the call by which Go
// deletes the files of a folder, and gives an error that Go does not take for a sign to use the older call.
package platform

import _ "unsafe"

//go:linkname deleteTheOlderWay internal/syscall/windows.TestDeleteatFallback
var deleteTheOlderWay bool

func init() { deleteTheOlderWay = true }
