/*! Built from web/src by `npm run build`. It contains these libraries.

d3-color

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-dispatch

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-drag

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-ease

Copyright 2010-2026 Mike Bostock
Copyright 2001 Robert Penner
All rights reserved.

Redistribution and use in source and binary forms, with or without modification,
are permitted provided that the following conditions are met:

* Redistributions of source code must retain the above copyright notice, this
  list of conditions and the following disclaimer.

* Redistributions in binary form must reproduce the above copyright notice,
  this list of conditions and the following disclaimer in the documentation
  and/or other materials provided with the distribution.

* Neither the name of the author nor the names of contributors may be used to
  endorse or promote products derived from this software without specific prior
  written permission.

THIS SOFTWARE IS PROVIDED BY THE COPYRIGHT HOLDERS AND CONTRIBUTORS "AS IS" AND
ANY EXPRESS OR IMPLIED WARRANTIES, INCLUDING, BUT NOT LIMITED TO, THE IMPLIED
WARRANTIES OF MERCHANTABILITY AND FITNESS FOR A PARTICULAR PURPOSE ARE
DISCLAIMED. IN NO EVENT SHALL THE COPYRIGHT OWNER OR CONTRIBUTORS BE LIABLE FOR
ANY DIRECT, INDIRECT, INCIDENTAL, SPECIAL, EXEMPLARY, OR CONSEQUENTIAL DAMAGES
(INCLUDING, BUT NOT LIMITED TO, PROCUREMENT OF SUBSTITUTE GOODS OR SERVICES;
LOSS OF USE, DATA, OR PROFITS; OR BUSINESS INTERRUPTION) HOWEVER CAUSED AND ON
ANY THEORY OF LIABILITY, WHETHER IN CONTRACT, STRICT LIABILITY, OR TORT
(INCLUDING NEGLIGENCE OR OTHERWISE) ARISING IN ANY WAY OUT OF THE USE OF THIS
SOFTWARE, EVEN IF ADVISED OF THE POSSIBILITY OF SUCH DAMAGE.

d3-interpolate

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-selection

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-timer

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-transition

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.

d3-zoom

Copyright 2010-2026 Mike Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.
*/
"use strict";(()=>{function pn(t,e,n){for(let[r,i]of Object.entries(e))t.setAttribute(r,`${i}`);for(let r of n)t.append(r);return t}function v(t,e={},n=[]){return pn(document.createElement(t),e,n)}function G(t,e={},n=[]){
return pn(document.createElementNS("http://www.w3.org/2000/svg",t),e,n)}function B(t,e,n){let r=v("button",{type:"button",...t},e);return r.addEventListener("click",n),r}function J(t,e){let n=t.map((r,i)=>new Option(
r,`${i}`));return e===void 0?n:[new Option(e,"-1"),...n]}function _(t){return document.getElementById(t)}function X(t){return Array.from({length:t},(e,n)=>n)}function mt(t,e){return X(t.length).sort((r,i)=>t[i]-
t[r]).slice(0,e).sort((r,i)=>r-i)}function j(t){return Number.isNaN(t)?"\u2013":t>0&&t<5e-4?"<0.1%":t>=.9995&&t<1?">99.9%":t===0||t===1?`${100*t}%`:`${(100*t).toFixed(1)}%`}function V(t){return t.toLocaleString(
"en-US")}function Mt(t,e){addEventListener("beforeprint",t),addEventListener("afterprint",e),matchMedia("print").addEventListener("change",({matches:n})=>n?t():e())}var mn=12;function Te(t,e){let n=r=>r.toLowerCase().replace(/[\s_-]+/g," ");return n(t).includes(n(e.trim()))}function Gt(t,e,n){let r="",i=!1,o=s=>{r=s;let a=[...t.keys()].filter(c=>Te(t[c],s)),u=!i&&
a.length>2*mn;e.hidden=!u,e.textContent=`Show all ${V(a.length)}`,n(u?a.slice(0,mn):a)};return e.addEventListener("click",()=>{i=!0,o(r)}),Mt(()=>n([...t.keys()]),()=>o(r)),o(""),o}var dn={rows:50,entries:4e3},Yr=5e4,Gr=1e9,Ur=16,gn=v("canvas").getContext("2d");function Et(t){let e=Math.abs(t)>=Gr?"\u221E":Math.abs(t).toFixed(2);return e==="0.00"?e:`${t<0?"\u2212":"+"}${e}`}function Ae(t){
let e=Math.min(Math.abs(t),1).toFixed(2);return`background:rgb(var(${t<0?"--down":"--up"}) / ${e})`}function Kt(t,e){let n=X(t.values.length/t.columns.length),r=Math.max(1,Math.min(dn.rows,Math.floor(
dn.entries/t.columns.length))),[i,o]=[v("div"),v("span",{role:"status"})],s=n,a=0,u=p=>{a=p,i.replaceChildren(...vn(t,s.slice(a,a+r),e));let[y,x]=[a+1,Math.min(a+r,s.length)].map(V);o.textContent=`Row\
s ${y}\u2013${x} of ${V(s.length)}`,c.disabled=a===0,l.disabled=a+r>=s.length},c=B({},["Previous"],()=>u(a-r)),l=B({},["Next"],()=>u(a+r)),h=t.keys.map(({name:p,states:y})=>v("select",{"aria-label":`R\
ows by ${p}`},J(y,`${p}: any`))),m=v("div",{class:"controls"},[...h,c,l,o]);return m.addEventListener("change",()=>{let p=h.map(y=>Number(y.value));s=n.filter(y=>yn(t,y).every((x,S)=>p[S]<0||p[S]===x)),
u(0)}),m.hidden=n.length<=r,u(0),v("figure",{},[v("figcaption",{},[t.caption]),m,i])}function Tt(t,e){let n=t.values.length/t.columns.length,r=Math.min(n,Math.ceil(Yr/t.columns.length)),i=r<n?` (the f\
irst ${V(r)} of ${V(n)} rows)`:"",o=v("figcaption",{},[t.caption+i]);return v("figure",{},[o,...vn(t,X(r),e)])}function yn({keys:t},e){let n=[];for(let r=t.length-1,i=e;r>=0;r--)n[r]=i%t[r].states.length,
i=Math.floor(i/t[r].states.length);return n}function Ut(t,e=600){gn.font=`${e} 13px ${getComputedStyle(document.body).fontFamily}`;let n=t.map(r=>gn.measureText(r.replace(/\d/g,"0")).width);return Ur+
Math.ceil(n.reduce((r,i)=>Math.max(r,i),8))}function vn(t,e,n){let{keys:r,columns:i,values:o}=t,s=Math.min(220,.6*n/r.length),a=r.map(({name:g,states:N})=>Math.min(s,Ut([g,...N]))),u=a.reduce((g,N)=>g+
N,0),c=e.map(g=>o.slice(g*i.length,(g+1)*i.length)),l=Ut([...new Set(c.flat().map(g=>bn(t,g)))],400),h=Math.min(110,Ut(i.flatMap(g=>g.split(/[\s/-]/)))),m=Math.min(170,Ut(i),Math.floor((n-u)/i.length)),
p=Math.max(l,h,m),y=Math.ceil(i.length/Math.max(1,Math.floor((n-u)/p))),x=Math.ceil(i.length/y),S=(g,N,k)=>v("th",{scope:"col",class:k,style:`width:${N}px`},[g]);return X(Math.ceil(i.length/x)).map(g=>{
let N=[g*x,(g+1)*x],k=i.slice(...N),P=v("tr",{},[...r.map(({name:$},R)=>S($,a[R],"key")),...k.map($=>S($,p,""))]),M=e.map(($,R)=>{let rt=c[R].reduce((q,ht)=>q+(ht??0),0);return v("tr",{},[...yn(t,$).map(
(q,ht)=>v("th",{scope:"row",class:"key"},[r[ht].states[q]])),...c[R].slice(...N).map(q=>Kr(t,q,rt))])}),I=`width:${u+p*k.length}px`;return v("table",{style:I},[v("thead",{},[P]),v("tbody",{},M)])})}function bn({
kind:t},e){return e===null?"\u2013":t==="probability"?e.toFixed(3):t==="effect"?Et(e):t==="count"?V(e):`${Number(e.toPrecision(4))}`}function Kr(t,e,n){let r={probability:1,effect:3,count:n||1,number:1/0}[t.
kind],i=Ae(.6*Math.max(-1,Math.min(1,(e??0)/r)));return v("td",{style:i},[bn(t,e)])}var wn=12,Se=30;function xn(t,e){let{details:n,order:r,effectLimit:i}=t,o=[],s=l=>{let{name:h,importance:m,effect:p}=n[l],y=v("header",{},[B({title:`${h}: show its table`},[h],()=>e(l,!0)),v("span",{title:"\
Importance"},[j(m)])]),x=`--importance:${m/(n[r[0]].importance||1)}`;return v("div",{class:"effect",style:x},[y,...p?Qr(p,i):[]])},a=r.map(l=>n[l].name),u=Gt(a,_("more-effects"),l=>{for(let h of l)o[h]??=
s(r[h]);_("effects").replaceChildren(...l.map(h=>o[h]))}),c=_("search-effects");c.addEventListener("input",()=>u(c.value))}function Qr(t,e){let{keys:n,columns:r,values:i}=t.table,{states:o}=n[0],s=(M,I=0)=>i[M*
r.length+I]??0,a=t.binCount>(r.length>1?1:wn)?t.binCount:0,u=t.frequencies??o.map((M,I)=>Math.abs(s(I))),c=a?X(o.length):mt(u,wn),l=[...c.length<o.length?[`${c.length} of ${V(o.length)} states`]:[],...r.
length>Se?[`${Se} of ${r.length} classes`]:[]].map(M=>v("p",{},[`${M}; its table has them all.`])),h=[o[0],o[a-1]].map(M=>v("span",{},[M])),m=a?[v("div",{class:"ends"},h)]:[],p=(M,I=0)=>`${o[M]}: ${Et(
s(M,I))}`;if(r.length>1){let M=r.slice(0,Se).map((R,rt)=>{let q=c.map(ht=>v("i",{title:p(ht,rt),style:Ae(s(ht,rt)/e)}));return v("div",{},[v("span",{title:R},[R]),...q])}),I=c.map(R=>v("em",{title:o[R]},
[o[R]])),$=a?m:[v("div",{class:"labels"},[v("span"),...I])];return[v("div",{class:"heat"},[...M,...$]),...l]}let y=M=>{let I=Math.min(Math.abs(s(M))/e,1);return v("i",{class:s(M)<0?"down":"up",style:`\
--size:${I}`})},x=M=>v("div",{class:"line",title:p(M)},[v("span",{},[o[M]]),v("div",{},[y(M)]),v("b",{},[Et(s(M))])]);if(!a)return[...c.map(x),...l];let S=X(a).map(M=>v("div",{title:p(M)},[y(M)])),g=X(
a).map(M=>s(M)),[N,k]=[Math.min(...g),Math.max(...g)],P=`From ${Et(N)} to ${Et(k)}`;return[v("div",{class:"steps"},S),...m,...c.slice(a).map(x),v("p",{},[P])]}var Qt=class{stateOffsets=[0];sizes;logTables;members;indexCache=new Map;nextTableOffset=0;constructor(e){this.sizes=e.variables.map(n=>n.states.length);for(let[n,r]of this.sizes.entries())this.stateOffsets.
push(this.stateOffsets[n]+r);this.logTables=Jr(e.logTables),this.members=e.networks.map(n=>this.compileNetwork(n))}computeJoints(e){let n=this.sizes.length-1,r=[],i=[];for(let a=0;a<this.sizes[n];a++){
let u=new Float64Array(this.stateOffsets[n+1]),c=-1/0;for(let l of e[n]<0||e[n]===a?this.members:[]){let h=this.runForwardPass(l,e,a);h!==-1/0&&(h>c&&(_n(u,Math.exp(c-h)),c=h),u[this.stateOffsets[n]+a]+=
Math.exp(h-c),this.runBackwardPass(l,Math.exp(h-c),u))}r.push(u),i.push(c)}let o=Math.max(...i);if(o===-1/0)return null;let s=0;for(let[a,u]of r.entries())s+=Math.exp(i[a]-o)*u[this.stateOffsets[n]+a];
for(let[a,u]of r.entries())_n(u,Math.exp(i[a]-o)/s);return r}runForwardPass(e,n,r){let{logTables:i}=this,o=e.logWeight+(e.priorStart===null?0:i[e.priorStart+r]);for(let{variable:s,tables:a,messages:u,
product:c,result:l,isRoot:h}of e.buckets){c.fill(0);for(let{start:p,classStride:y,indices:x}of a){let S=p+r*y;for(let g=0;g<c.length;g++)c[g]+=i[S+x[g]]}for(let{from:p,indices:y}of u)for(let x=0;x<c.length;x++)
c[x]+=p.result[y[x]];let m=this.sizes[s];for(let p=0;p<l.length;p++)l[p]=Zr(c,p*m,m,n[s]);h&&(o+=l[0])}return o}runBackwardPass({buckets:e},n,r){for(let i=e.length-1;i>=0;i--){let{variable:o,messages:s,
product:a,result:u,isRoot:c}=e[i],l=this.sizes[o],h=this.stateOffsets[o];c&&(u[0]=n);for(let m=0,p=0;m<u.length;m++)for(let y=0;y<l;y++,p++)a[p]*=u[m],r[h+y]+=a[p];for(let{from:m,indices:p}of s){m.result.
fill(0);for(let y=0;y<a.length;y++)m.result[p[y]]+=a[y]}}}compileNetwork({logWeight:e,families:n,steps:r}){let i=this.sizes.length-1,o=n.map(u=>{let c=this.nextTableOffset;return this.nextTableOffset+=
this.countEntries(u),c}),s=[];for(let[u,c,l,h]of r){let m=[...h,u];s.push({variable:u,tables:c.map(p=>({start:o[p],classStride:this.computeStride(n[p],i),indices:this.computeIndices(m,n[p])})),messages:l.
map(p=>({from:s[p],indices:this.computeIndices(m,r[p][3])})),product:new Float64Array(this.countEntries(m)),result:new Float64Array(this.countEntries(h)),isRoot:!0});for(let p of l)s[p].isRoot=!1}let a=n[i].
length===1?o[i]:null;return{logWeight:e??-1/0,buckets:s,priorStart:a}}computeIndices(e,n){let r=e.map(o=>[this.sizes[o],this.computeStride(n,o)]),i=this.indexCache.get(`${r}`);if(!i){i=new Int32Array(
1);for(let[o,s]of r){let a=i;i=new Int32Array(a.length*o);for(let u=0;u<i.length;u++)i[u]=a[Math.floor(u/o)]+u%o*s}this.indexCache.set(`${r}`,i)}return i}computeStride(e,n){return e.includes(n)?this.countEntries(
e.slice(e.indexOf(n)+1)):0}countEntries(e){return e.reduce((n,r)=>n*this.sizes[r],1)}};function Zr(t,e,n,r){let i=e+Math.max(r,0),o=r<0?e+n:i+1,s=-1/0,a=0;for(let u=i;u<o;u++)t[u]>s&&(s=t[u]);for(let u=e;u<
e+n;u++)t[u]=u<i||u>=o||s===-1/0?0:Math.exp(t[u]-s),a+=t[u];if(a>0)for(let u=i;u<o;u++)t[u]/=a;return s+Math.log(a)}function _n(t,e){for(let n=0;n<t.length;n++)t[n]*=e}function Jr(t){let e=atob(t),n=new Uint8Array(
e.length);for(let r=0;r<e.length;r++)n[r]=e.charCodeAt(r);return new Float64Array(n.buffer)}var Zt=class{variables;codes;inputTexts=new Map;joints;executor;listeners=[];constructor(e){this.variables=e.variables,this.executor=new Qt(e),this.codes=e.variables.map(()=>-1),this.joints=this.executor.
computeJoints(this.codes)}get isPossible(){return this.joints!==null}subscribe(e){this.listeners.push(e),e()}set(e,n,r=""){this.codes[e]=n,this.inputTexts.set(e,r),this.update()}replaceAll(e=[]){this.
codes=this.variables.map((n,r)=>e[r]??-1),this.inputTexts.clear(),this.update()}getPosterior(e){let{joints:n}=this,r=this.executor.stateOffsets[e],i=this.variables[e].states.map((s,a)=>n?n.reduce((u,c)=>u+
c[r+a],0):Number.NaN),o=i.reduce((s,a)=>s+a);return i.map(s=>s/o)}computeInformationGains(){let e=this.variables.length-1,n=this.getPosterior(e);return this.variables.slice(0,e).map((r,i)=>{if(!this.joints||
this.codes[i]>=0)return 0;let o=this.executor.stateOffsets[i],s=0;for(let[a,u]of this.getPosterior(i).entries())for(let[c,l]of this.joints.entries()){let h=l[o+a];h>0&&(s+=h*(Math.log(h/u)-Math.log(n[c])))}
return s})}update(){this.joints=this.executor.computeJoints(this.codes);for(let e of this.listeners)e()}};function Jt(t,e,n){let{name:r,form:i,unit:o}=t.variables[e],s={class:"clear","aria-label":`Clear ${r}`,title:"Clear"},a=v("div",{class:"card",role:"group","aria-label":r,"data-variable":e},[v("header",
{},[n,B(s,["\xD7"],()=>t.set(e,-1))])]);a.classList.toggle("target",e===t.variables.length-1);let u=[i==="histogram"?ti:jr];i==="topStates"&&u.push(ei),(o==="number"||o==="date")&&u.push(ni);let c=u.map(
l=>l(t,e,a));return t.subscribe(()=>{let l=t.getPosterior(e);a.classList.toggle("observed",t.codes[e]>=0);for(let h of c)h(l,t.codes[e])}),a}function Mn(t,e,n,r){let i=B({class:n},r,()=>{let o=Number(
i.dataset.state);t.set(e,t.codes[e]===o?-1:o)});return i}function En(t,e,n,r){t.dataset.state=`${e}`,t.dataset.probability=`${n}`,t.setAttribute("aria-pressed",`${e===r}`)}function jr(t,e,n){let{states:r,
rowCount:i}=t.variables[e],o=X(i).map(()=>{let[a,u,c]=[new Text,v("i"),new Text],l=[u,v("span",{},[a]),v("b",{},[c])];return{name:a,bar:u,value:c,row:n.appendChild(Mn(t,e,"state",l))}}),s=X(i);return(a,u)=>{
!s.includes(u)&&t.isPossible&&(s=mt(a,i));for(let[c,{name:l,bar:h,value:m,row:p}]of o.entries()){let y=s[c];l.data!==r[y]&&(l.data=p.title=r[y]),m.data=j(a[y]),h.style.transform=`scaleX(${a[y]||0})`,En(
p,y,a[y],u)}}}function ti(t,e,n){let{states:r}=t.variables[e],i=r.map(()=>v("i")),o=i.map(a=>Mn(t,e,"column",[a])),s=[v("span"),v("span")];return n.append(v("div",{class:"histogram"},o),v("div",{class:"\
ends"},s)),(a,u)=>{let c=Math.max(...a);for(let[l,h]of o.entries())h.title=`${r[l]}: ${j(a[l])}`,i[l].style.transform=`scaleY(${a[l]/c||0})`,En(h,l,a[l],u);s[0].textContent=r[Math.max(u,0)],s[1].textContent=
u<0?r[r.length-1]:""}}function ei(t,e,n){let{name:r,states:i}=t.variables[e],o=J(i,`All ${V(i.length)} states\u2026`),s=n.appendChild(v("select",{"aria-label":`State of ${r}`},o));return s.addEventListener(
"change",()=>t.set(e,Number(s.value))),(a,u)=>{s.selectedIndex=u+1}}function ni(t,e,n){let{name:r,edges:i,specialValues:o,unit:s}=t.variables[e],a=i??[],u=a.some((h,m)=>h-a[m-1]<2*86400),c=s==="number"?
"number":u?"datetime-local":"date",l=n.appendChild(v("input",{type:c,step:"any",placeholder:"Type a number","aria-label":r}));return l.addEventListener("input",()=>{let h=l.valueAsNumber/(s==="date"?1e3:
1),m=o.indexOf(h),p=m<0?a.filter(y=>y<=h).length:a.length+1+m;t.set(e,Number.isNaN(h)?-1:p,l.value)}),()=>{let h=t.inputTexts.get(e)??"";l.value!==h&&(l.value=h)}}var ri=5,ii=1e-12;function Tn(t,e,n){let r=e.variables.length-1,{name:i,states:o}=e.variables[r];_("answer").append(Jt(t,r,v("strong",{title:i},[i])));let s=_("examples"),a=e.examples.map(u=>u.label);
s.append(...J(a,"Start from an example\u2026")),s.addEventListener("change",()=>{let u=s.value;t.replaceAll(e.examples[Number(u)]?.codes),s.value=u});for(let u of document.querySelectorAll("[data-exam\
ple]"))u.addEventListener("click",()=>{s.value=`${u.dataset.example}`,s.dispatchEvent(new Event("change"))});_("clear-all").addEventListener("click",()=>t.replaceAll()),t.subscribe(()=>{let u=oi(t),c=t.
getPosterior(r),[l]=mt(c,1);s.value="-1",_("findings").replaceChildren(...u),_("clear-all").disabled=u.length===0,_("impossible").hidden=t.isPossible,_("announcement").textContent=t.isPossible?`${o[l]}\
: ${j(c[l])}`:"",_("suggestions").replaceChildren(...si(t,n))})}function oi(t){return t.variables.flatMap(({name:e,states:n},r)=>{if(t.codes[r]<0)return[];let i=t.inputTexts.get(r)||n[t.codes[r]],o=v(
"span",{},[`${e}: `,v("b",{},[i])]);return B({class:"chip",title:`Clear ${e}`},[o],()=>{t.set(r,-1),_("findings").focus({preventScroll:!0})})})}function si(t,e){let n=t.computeInformationGains(),r=mt(
n,ri).filter(i=>n[i]>ii);return r.sort((i,o)=>n[o]-n[i]),r.map(i=>{let{name:o}=t.variables[i],s=[v("i",{style:`transform:scaleX(${n[i]/n[r[0]]})`}),v("span",{},[o]),v("b",{},[n[i]<5e-4?"<0.001":n[i].toFixed(
3)])],a={class:"state",title:o,"data-nats":n[i]};return B(a,s,()=>e(i))})}var Ne=660;function Sn({details:t,order:e}){let[n,r]=[_("inspected"),_("panel")],i=_("print-tables"),o=()=>{let s=r.clientWidth;r.replaceChildren(...An(t[Number(n.value)],a=>Kt(a,s)))};return n.append(
...J(t.map(s=>s.name))),n.value=`${e[0]??0}`,n.addEventListener("change",o),Ie(r,o),Mt(()=>{if(!i.firstChild)for(let s of[t.length-1,...e].map(a=>t[a])){let a=v("h3",{},[s.name]);i.append(v("div",{},[
a,...An(s,u=>Tt(u,Ne))]))}},()=>i.replaceChildren()),(s,a)=>{n.value=`${s}`,o(),a&&_("tables").scrollIntoView({block:"nearest"})}}function Ie(t,e){let n=t.clientWidth;addEventListener("resize",()=>{!t.
clientWidth||t.clientWidth===n||(n=t.clientWidth,e())}),e()}function An({table:t,effect:e,notes:n},r){let i=[t,e?.table].flatMap(o=>o?r(o):[]);return[...n.map(o=>v("p",{},[o])),...i]}var Ce="http://www.w3.org/1999/xhtml",Nn={svg:"http://www.w3.org/2000/svg",xhtml:Ce,xlink:"http://www.w3.org/1999/xlink",xml:"http://www.w3.org/XML/1998/namespace",xmlns:"http://www.w3.org/2000/xmlns/"};
function $t(t){var e=t+="",n=e.indexOf(":");return n>=0&&(e=t.slice(0,n))!=="xmlns"&&(t=t.slice(n+1)),Nn.hasOwnProperty(e)?{space:Nn[e],local:t}:t}function ai(t){return function(){var e=this.ownerDocument,
n=this.namespaceURI;return n===Ce&&e.documentElement.namespaceURI===Ce?e.createElement(t):e.createElementNS(n,t)}}function ui(t){return function(){return this.ownerDocument.createElementNS(t.space,t.local)}}
function In(t){var e=$t(t);return(e.local?ui:ai)(e)}function ci(){}function te(t){return t==null?ci:function(){return this.querySelector(t)}}function li(t){typeof t!="function"&&(t=te(t));for(var e=this.
_groups,n=e.length,r=new Array(n),i=0;i<n;++i)for(var o=e[i],s=o.length,a=r[i]=new Array(s),u,c,l=0;l<s;++l)(u=o[l])&&(c=t.call(u,u.__data__,l,o))&&("__data__"in u&&(c.__data__=u.__data__),a[l]=c);return new F(
r,this._parents)}function fi(t){return t==null?[]:Array.isArray(t)?t:Array.from(t)}function hi(){return[]}function Le(t){return t==null?hi:function(){return this.querySelectorAll(t)}}function pi(t){return function(){
return fi(t.apply(this,arguments))}}function mi(t){typeof t=="function"?t=pi(t):t=Le(t);for(var e=this._groups,n=e.length,r=[],i=[],o=0;o<n;++o)for(var s=e[o],a=s.length,u,c=0;c<a;++c)(u=s[c])&&(r.push(
t.call(u,u.__data__,c,s)),i.push(u));return new F(r,i)}function $e(t){return function(){return this.matches(t)}}function Cn(t){return function(e){return e.matches(t)}}var di=Array.prototype.find;function gi(t){
return function(){return di.call(this.children,t)}}function yi(){return this.firstElementChild}function vi(t){return this.select(t==null?yi:gi(typeof t=="function"?t:Cn(t)))}var bi=Array.prototype.filter;
function wi(){return Array.from(this.children)}function xi(t){return function(){return bi.call(this.children,t)}}function _i(t){return this.selectAll(t==null?wi:xi(typeof t=="function"?t:Cn(t)))}function Mi(t){
typeof t!="function"&&(t=$e(t));for(var e=this._groups,n=e.length,r=new Array(n),i=0;i<n;++i)for(var o=e[i],s=o.length,a=r[i]=[],u,c=0;c<s;++c)(u=o[c])&&t.call(u,u.__data__,c,o)&&a.push(u);return new F(
r,this._parents)}function kn(t){return new Array(t.length)}function Ei(){return new F(this._enter||this._groups.map(kn),this._parents)}function jt(t,e){this.ownerDocument=t.ownerDocument,this.namespaceURI=
t.namespaceURI,this._next=null,this._parent=t,this.__data__=e}jt.prototype={constructor:jt,appendChild:function(t){return this._parent.insertBefore(t,this._next)},insertBefore:function(t,e){return this.
_parent.insertBefore(t,e)},querySelector:function(t){return this._parent.querySelector(t)},querySelectorAll:function(t){return this._parent.querySelectorAll(t)}};function Ti(t){return function(){return t}}
function Ai(t,e,n,r,i,o){for(var s=0,a,u=e.length,c=o.length;s<c;++s)(a=e[s])?(a.__data__=o[s],r[s]=a):n[s]=new jt(t,o[s]);for(;s<u;++s)(a=e[s])&&(i[s]=a)}function Si(t,e,n,r,i,o,s){var a,u,c=new Map,
l=e.length,h=o.length,m=new Array(l),p;for(a=0;a<l;++a)(u=e[a])&&(m[a]=p=s.call(u,u.__data__,a,e)+"",c.has(p)?i[a]=u:c.set(p,u));for(a=0;a<h;++a)p=s.call(t,o[a],a,o)+"",(u=c.get(p))?(r[a]=u,u.__data__=
o[a],c.delete(p)):n[a]=new jt(t,o[a]);for(a=0;a<l;++a)(u=e[a])&&c.get(m[a])===u&&(i[a]=u)}function Ni(t){return t.__data__}function Ii(t,e){if(!arguments.length)return Array.from(this,Ni);var n=e?Si:Ai,
r=this._parents,i=this._groups;typeof t!="function"&&(t=Ti(t));for(var o=i.length,s=new Array(o),a=new Array(o),u=new Array(o),c=0;c<o;++c){var l=r[c],h=i[c],m=h.length,p=Ci(t.call(l,l&&l.__data__,c,r)),
y=p.length,x=a[c]=new Array(y),S=s[c]=new Array(y),g=u[c]=new Array(m);n(l,h,x,S,g,p,e);for(var N=0,k=0,P,M;N<y;++N)if(P=x[N]){for(N>=k&&(k=N+1);!(M=S[k])&&++k<y;);P._next=M||null}}return s=new F(s,r),
s._enter=a,s._exit=u,s}function Ci(t){return typeof t=="object"&&"length"in t?t:Array.from(t)}function ki(){return new F(this._exit||this._groups.map(kn),this._parents)}function Li(t,e,n){var r=this.enter(),
i=this,o=this.exit();return typeof t=="function"?(r=t(r),r&&(r=r.selection())):r=r.append(t+""),e!=null&&(i=e(i),i&&(i=i.selection())),n==null?o.remove():n(o),r&&i?r.merge(i).order():i}function $i(t){
for(var e=t.selection?t.selection():t,n=this._groups,r=e._groups,i=n.length,o=r.length,s=Math.min(i,o),a=new Array(i),u=0;u<s;++u)for(var c=n[u],l=r[u],h=c.length,m=a[u]=new Array(h),p,y=0;y<h;++y)(p=
c[y]||l[y])&&(m[y]=p);for(;u<i;++u)a[u]=n[u];return new F(a,this._parents)}function zi(){for(var t=this._groups,e=-1,n=t.length;++e<n;)for(var r=t[e],i=r.length-1,o=r[i],s;--i>=0;)(s=r[i])&&(o&&s.compareDocumentPosition(
o)^4&&o.parentNode.insertBefore(s,o),o=s);return this}function Oi(t){t||(t=Hi);function e(h,m){return h&&m?t(h.__data__,m.__data__):!h-!m}for(var n=this._groups,r=n.length,i=new Array(r),o=0;o<r;++o){
for(var s=n[o],a=s.length,u=i[o]=new Array(a),c,l=0;l<a;++l)(c=s[l])&&(u[l]=c);u.sort(e)}return new F(i,this._parents).order()}function Hi(t,e){return t<e?-1:t>e?1:t>=e?0:NaN}function Pi(){var t=arguments[0];
return arguments[0]=this,t.apply(null,arguments),this}function Ri(){return Array.from(this)}function Vi(){for(var t=this._groups,e=0,n=t.length;e<n;++e)for(var r=t[e],i=0,o=r.length;i<o;++i){var s=r[i];
if(s)return s}return null}function Di(){let t=0;for(let e of this)++t;return t}function Bi(){return!this.node()}function Fi(t){for(var e=this._groups,n=0,r=e.length;n<r;++n)for(var i=e[n],o=0,s=i.length,
a;o<s;++o)(a=i[o])&&t.call(a,a.__data__,o,i);return this}function qi(t){return function(){this.removeAttribute(t)}}function Xi(t){return function(){this.removeAttributeNS(t.space,t.local)}}function Wi(t,e){
return function(){this.setAttribute(t,e)}}function Yi(t,e){return function(){this.setAttributeNS(t.space,t.local,e)}}function Gi(t,e){return function(){var n=e.apply(this,arguments);n==null?this.removeAttribute(
t):this.setAttribute(t,n)}}function Ui(t,e){return function(){var n=e.apply(this,arguments);n==null?this.removeAttributeNS(t.space,t.local):this.setAttributeNS(t.space,t.local,n)}}function Ki(t,e){var n=$t(
t);if(arguments.length<2){var r=this.node();return n.local?r.getAttributeNS(n.space,n.local):r.getAttribute(n)}return this.each((e==null?n.local?Xi:qi:typeof e=="function"?n.local?Ui:Gi:n.local?Yi:Wi)(
n,e))}function Ln(t){return t.ownerDocument&&t.ownerDocument.defaultView||t.document&&t||t.defaultView}function Qi(t){return function(){this.style.removeProperty(t)}}function Zi(t,e,n){return function(){
this.style.setProperty(t,e,n)}}function Ji(t,e,n){return function(){var r=e.apply(this,arguments);r==null?this.style.removeProperty(t):this.style.setProperty(t,r,n)}}function ji(t,e,n){return arguments.
length>1?this.each((e==null?Qi:typeof e=="function"?Ji:Zi)(t,e,n??"")):dt(this.node(),t)}function dt(t,e){return t.style.getPropertyValue(e)||Ln(t).getComputedStyle(t,null).getPropertyValue(e)}function to(t){
return function(){delete this[t]}}function eo(t,e){return function(){this[t]=e}}function no(t,e){return function(){var n=e.apply(this,arguments);n==null?delete this[t]:this[t]=n}}function ro(t,e){return arguments.
length>1?this.each((e==null?to:typeof e=="function"?no:eo)(t,e)):this.node()[t]}function $n(t){return t.trim().split(/^|\s+/)}function ze(t){return t.classList||new zn(t)}function zn(t){this._node=t,this.
_names=$n(t.getAttribute("class")||"")}zn.prototype={add:function(t){var e=this._names.indexOf(t);e<0&&(this._names.push(t),this._node.setAttribute("class",this._names.join(" ")))},remove:function(t){
var e=this._names.indexOf(t);e>=0&&(this._names.splice(e,1),this._node.setAttribute("class",this._names.join(" ")))},contains:function(t){return this._names.indexOf(t)>=0}};function On(t,e){for(var n=ze(
t),r=-1,i=e.length;++r<i;)n.add(e[r])}function Hn(t,e){for(var n=ze(t),r=-1,i=e.length;++r<i;)n.remove(e[r])}function io(t){return function(){On(this,t)}}function oo(t){return function(){Hn(this,t)}}function so(t,e){
return function(){(e.apply(this,arguments)?On:Hn)(this,t)}}function ao(t,e){var n=$n(t+"");if(arguments.length<2){for(var r=ze(this.node()),i=-1,o=n.length;++i<o;)if(!r.contains(n[i]))return!1;return!0}
return this.each((typeof e=="function"?so:e?io:oo)(n,e))}function uo(){this.textContent=""}function co(t){return function(){this.textContent=t}}function lo(t){return function(){var e=t.apply(this,arguments);
this.textContent=e??""}}function fo(t){return arguments.length?this.each(t==null?uo:(typeof t=="function"?lo:co)(t)):this.node().textContent}function ho(){this.innerHTML=""}function po(t){return function(){
this.innerHTML=t}}function mo(t){return function(){var e=t.apply(this,arguments);this.innerHTML=e??""}}function go(t){return arguments.length?this.each(t==null?ho:(typeof t=="function"?mo:po)(t)):this.
node().innerHTML}function yo(){this.nextSibling&&this.parentNode.appendChild(this)}function vo(){return this.each(yo)}function bo(){this.previousSibling&&this.parentNode.insertBefore(this,this.parentNode.
firstChild)}function wo(){return this.each(bo)}function xo(t){var e=typeof t=="function"?t:In(t);return this.select(function(){return this.appendChild(e.apply(this,arguments))})}function _o(){return null}
function Mo(t,e){var n=typeof t=="function"?t:In(t),r=e==null?_o:typeof e=="function"?e:te(e);return this.select(function(){return this.insertBefore(n.apply(this,arguments),r.apply(this,arguments)||null)})}
function Eo(){var t=this.parentNode;t&&t.removeChild(this)}function To(){return this.each(Eo)}function Ao(){var t=this.cloneNode(!1),e=this.parentNode;return e?e.insertBefore(t,this.nextSibling):t}function So(){
var t=this.cloneNode(!0),e=this.parentNode;return e?e.insertBefore(t,this.nextSibling):t}function No(t){return this.select(t?So:Ao)}function Io(t){return arguments.length?this.property("__data__",t):this.
node().__data__}function Co(t){return function(e){t.call(this,e,this.__data__)}}function ko(t){return t.trim().split(/^|\s+/).map(function(e){var n="",r=e.indexOf(".");return r>=0&&(n=e.slice(r+1),e=e.
slice(0,r)),{type:e,name:n}})}function Lo(t){return function(){var e=this.__on;if(e){for(var n=0,r=-1,i=e.length,o;n<i;++n)o=e[n],(!t.type||o.type===t.type)&&o.name===t.name?this.removeEventListener(o.
type,o.listener,o.options):e[++r]=o;++r?e.length=r:delete this.__on}}}function $o(t,e,n){return function(){var r=this.__on,i,o=Co(e);if(r){for(var s=0,a=r.length;s<a;++s)if((i=r[s]).type===t.type&&i.name===
t.name){this.removeEventListener(i.type,i.listener,i.options),this.addEventListener(i.type,i.listener=o,i.options=n),i.value=e;return}}this.addEventListener(t.type,o,n),i={type:t.type,name:t.name,value:e,
listener:o,options:n},r?r.push(i):this.__on=[i]}}function zo(t,e,n){var r=ko(t+""),i,o=r.length,s;if(arguments.length<2){var a=this.node().__on;if(a){for(var u=0,c=a.length,l;u<c;++u)for(i=0,l=a[u];i<
o;++i)if((s=r[i]).type===l.type&&s.name===l.name)return l.value}return}for(a=e?$o:Lo,i=0;i<o;++i)this.each(a(r[i],e,n));return this}function Pn(t,e,n){var r=Ln(t),i=r.CustomEvent;typeof i=="function"?
i=new i(e,n):(i=r.document.createEvent("Event"),n?(i.initEvent(e,n.bubbles,n.cancelable),i.detail=n.detail):i.initEvent(e,!1,!1)),t.dispatchEvent(i)}function Oo(t,e){return function(){return Pn(this,t,
e)}}function Ho(t,e){return function(){return Pn(this,t,e.apply(this,arguments))}}function Po(t,e){return this.each((typeof e=="function"?Ho:Oo)(t,e))}function*Ro(){for(var t=this._groups,e=0,n=t.length;e<
n;++e)for(var r=t[e],i=0,o=r.length,s;i<o;++i)(s=r[i])&&(yield s)}var Rn=[null];function F(t,e){this._groups=t,this._parents=e}function gt(){return new F([[document.documentElement]],Rn)}function Vo(){
return this}F.prototype=gt.prototype={constructor:F,select:li,selectAll:mi,selectChild:vi,selectChildren:_i,filter:Mi,data:Ii,enter:Ei,exit:ki,join:Li,merge:$i,selection:Vo,order:zi,sort:Oi,call:Pi,nodes:Ri,
node:Vi,size:Di,empty:Bi,each:Fi,attr:Ki,style:ji,property:ro,classed:ao,text:fo,html:go,raise:vo,lower:wo,append:xo,insert:Mo,remove:To,clone:No,datum:Io,on:zo,dispatch:Po,[Symbol.iterator]:Ro};function U(t){
return typeof t=="string"?new F([[document.querySelector(t)]],[document.documentElement]):new F([[t]],Rn)}var Do=0;function Bo(){return new ke}function ke(){this._="@"+(++Do).toString(36)}ke.prototype=Bo.prototype={constructor:ke,get:function(t){for(var e=this._;!(e in t);)if(!(t=t.parentNode))return;return t[e]},
set:function(t,e){return t[this._]=e},remove:function(t){return this._ in t&&delete t[this._]},toString:function(){return this._}};function Fo(t){let e;for(;e=t.sourceEvent;)t=e;return t}function st(t,e){
if(t=Fo(t),e===void 0&&(e=t.currentTarget),e){var n=e.ownerSVGElement||e;if(n.createSVGPoint){var r=n.createSVGPoint();return r.x=t.clientX,r.y=t.clientY,r=r.matrixTransform(e.getScreenCTM().inverse()),
[r.x,r.y]}if(e.getBoundingClientRect){var i=e.getBoundingClientRect();return[t.clientX-i.left-e.clientLeft,t.clientY-i.top-e.clientTop]}}return[t.pageX,t.pageY]}var qo={value:()=>{}};function zt(){for(var t=0,e=arguments.length,n={},r;t<e;++t){if(!(r=arguments[t]+"")||r in n||/[\s.]/.test(r))throw new Error("illegal type: "+r);n[r]=[]}return new ee(n)}function ee(t){
this._=t}function Xo(t,e){return t.trim().split(/^|\s+/).map(function(n){var r="",i=n.indexOf(".");if(i>=0&&(r=n.slice(i+1),n=n.slice(0,i)),n&&!e.hasOwnProperty(n))throw new Error("unknown type: "+n);
return{type:n,name:r}})}ee.prototype=zt.prototype={constructor:ee,on:function(t,e){var n=this._,r=Xo(t+"",n),i,o=-1,s=r.length;if(arguments.length<2){for(;++o<s;)if((i=(t=r[o]).type)&&(i=Wo(n[i],t.name)))
return i;return}if(e!=null&&typeof e!="function")throw new Error("invalid callback: "+e);for(;++o<s;)if(i=(t=r[o]).type)n[i]=Vn(n[i],t.name,e);else if(e==null)for(i in n)n[i]=Vn(n[i],t.name,null);return this},
copy:function(){var t={},e=this._;for(var n in e)t[n]=e[n].slice();return new ee(t)},call:function(t,e){if((i=arguments.length-2)>0)for(var n=new Array(i),r=0,i,o;r<i;++r)n[r]=arguments[r+2];if(!this.
_.hasOwnProperty(t))throw new Error("unknown type: "+t);for(o=this._[t],r=0,i=o.length;r<i;++r)o[r].value.apply(e,n)},apply:function(t,e,n){if(!this._.hasOwnProperty(t))throw new Error("unknown type: "+
t);for(var r=this._[t],i=0,o=r.length;i<o;++i)r[i].value.apply(e,n)}};function Wo(t,e){for(var n=0,r=t.length,i;n<r;++n)if((i=t[n]).name===e)return i.value}function Vn(t,e,n){for(var r=0,i=t.length;r<
i;++r)if(t[r].name===e){t[r]=qo,t=t.slice(0,r).concat(t.slice(r+1));break}return n!=null&&t.push({name:e,value:n}),t}var Oe={capture:!0,passive:!1};function He(t){t.preventDefault(),t.stopImmediatePropagation()}function Dn(t){var e=t.document.documentElement,n=U(t).on("dragstart.drag",He,Oe);"onselectstart"in e?n.on("selectstart.drag",He,Oe):(e.__noselect=
e.style.MozUserSelect,e.style.MozUserSelect="none")}function Bn(t,e){var n=t.document.documentElement,r=U(t).on("dragstart.drag",null);e&&(r.on("click.drag",He,Oe),setTimeout(function(){r.on("click.dr\
ag",null)},0)),"onselectstart"in n?r.on("selectstart.drag",null):(n.style.MozUserSelect=n.__noselect,delete n.__noselect)}function Yo(t,{sourceEvent:e,subject:n,target:r,identifier:i,active:o,x:s,y:a,dx:u,dy:c,dispatch:l}){Object.defineProperties(this,{type:{value:t,enumerable:!0,configurable:!0},sourceEvent:{value:e,enumerable:!0,
configurable:!0},subject:{value:n,enumerable:!0,configurable:!0},target:{value:r,enumerable:!0,configurable:!0},identifier:{value:i,enumerable:!0,configurable:!0},active:{value:o,enumerable:!0,configurable:!0},
x:{value:s,enumerable:!0,configurable:!0},y:{value:a,enumerable:!0,configurable:!0},dx:{value:u,enumerable:!0,configurable:!0},dy:{value:c,enumerable:!0,configurable:!0},_:{value:l}})}Yo.prototype.on=
function(){var t=this._.on.apply(this._,arguments);return t===this._?this:t};function It(t,e,n){t.prototype=e.prototype=n,n.constructor=t}function Pt(t,e){var n=Object.create(t.prototype);for(var r in e)n[r]=e[r];return n}function pt(){}var wt=.7,Nt=1/wt,At="\\s*([+-]?\\d+)\\s*",
Ot="\\s*([+-]?(?:\\d*\\.)?\\d+(?:[eE][+-]?\\d+)?)\\s*",tt="\\s*([+-]?(?:\\d*\\.)?\\d+(?:[eE][+-]?\\d+)?)%\\s*",Go=/^#([0-9a-f]{3,8})$/,Uo=new RegExp(`^rgb\\(${At},${At},${At}\\)$`),Ko=new RegExp(`^rgb\
\\(${tt},${tt},${tt}\\)$`),Qo=new RegExp(`^rgba\\(${At},${At},${At},${Ot}\\)$`),Zo=new RegExp(`^rgba\\(${tt},${tt},${tt},${Ot}\\)$`),Jo=new RegExp(`^hsl\\(${Ot},${tt},${tt}\\)$`),jo=new RegExp(`^hsla\\\
(${Ot},${tt},${tt},${Ot}\\)$`),Fn={aliceblue:15792383,antiquewhite:16444375,aqua:65535,aquamarine:8388564,azure:15794175,beige:16119260,bisque:16770244,black:0,blanchedalmond:16772045,blue:255,blueviolet:9055202,
brown:10824234,burlywood:14596231,cadetblue:6266528,chartreuse:8388352,chocolate:13789470,coral:16744272,cornflowerblue:6591981,cornsilk:16775388,crimson:14423100,cyan:65535,darkblue:139,darkcyan:35723,
darkgoldenrod:12092939,darkgray:11119017,darkgreen:25600,darkgrey:11119017,darkkhaki:12433259,darkmagenta:9109643,darkolivegreen:5597999,darkorange:16747520,darkorchid:10040012,darkred:9109504,darksalmon:15308410,
darkseagreen:9419919,darkslateblue:4734347,darkslategray:3100495,darkslategrey:3100495,darkturquoise:52945,darkviolet:9699539,deeppink:16716947,deepskyblue:49151,dimgray:6908265,dimgrey:6908265,dodgerblue:2003199,
firebrick:11674146,floralwhite:16775920,forestgreen:2263842,fuchsia:16711935,gainsboro:14474460,ghostwhite:16316671,gold:16766720,goldenrod:14329120,gray:8421504,green:32768,greenyellow:11403055,grey:8421504,
honeydew:15794160,hotpink:16738740,indianred:13458524,indigo:4915330,ivory:16777200,khaki:15787660,lavender:15132410,lavenderblush:16773365,lawngreen:8190976,lemonchiffon:16775885,lightblue:11393254,lightcoral:15761536,
lightcyan:14745599,lightgoldenrodyellow:16448210,lightgray:13882323,lightgreen:9498256,lightgrey:13882323,lightpink:16758465,lightsalmon:16752762,lightseagreen:2142890,lightskyblue:8900346,lightslategray:7833753,
lightslategrey:7833753,lightsteelblue:11584734,lightyellow:16777184,lime:65280,limegreen:3329330,linen:16445670,magenta:16711935,maroon:8388608,mediumaquamarine:6737322,mediumblue:205,mediumorchid:12211667,
mediumpurple:9662683,mediumseagreen:3978097,mediumslateblue:8087790,mediumspringgreen:64154,mediumturquoise:4772300,mediumvioletred:13047173,midnightblue:1644912,mintcream:16121850,mistyrose:16770273,
moccasin:16770229,navajowhite:16768685,navy:128,oldlace:16643558,olive:8421376,olivedrab:7048739,orange:16753920,orangered:16729344,orchid:14315734,palegoldenrod:15657130,palegreen:10025880,paleturquoise:11529966,
palevioletred:14381203,papayawhip:16773077,peachpuff:16767673,peru:13468991,pink:16761035,plum:14524637,powderblue:11591910,purple:8388736,rebeccapurple:6697881,red:16711680,rosybrown:12357519,royalblue:4286945,
saddlebrown:9127187,salmon:16416882,sandybrown:16032864,seagreen:3050327,seashell:16774638,sienna:10506797,silver:12632256,skyblue:8900331,slateblue:6970061,slategray:7372944,slategrey:7372944,snow:16775930,
springgreen:65407,steelblue:4620980,tan:13808780,teal:32896,thistle:14204888,tomato:16737095,turquoise:4251856,violet:15631086,wheat:16113331,white:16777215,whitesmoke:16119285,yellow:16776960,yellowgreen:10145074};
It(pt,xt,{copy(t){return Object.assign(new this.constructor,this,t)},displayable(){return this.rgb().displayable()},hex:qn,formatHex:qn,formatHex8:ts,formatHsl:es,formatRgb:Xn,toString:Xn});function qn(){
return this.rgb().formatHex()}function ts(){return this.rgb().formatHex8()}function es(){return jn(this).formatHsl()}function Xn(){return this.rgb().formatRgb()}function xt(t){var e,n;return t=(t+"").
trim().toLowerCase(),(e=Go.exec(t))?(n=e[1].length,e=parseInt(e[1],16),n===6?Wn(e):n===3?new z(e>>8&15|e>>4&240,e>>4&15|e&240,(e&15)<<4|e&15,1):n===8?ne(e>>24&255,e>>16&255,e>>8&255,(e&255)/255):n===4?
ne(e>>12&15|e>>8&240,e>>8&15|e>>4&240,e>>4&15|e&240,((e&15)<<4|e&15)/255):null):(e=Uo.exec(t))?new z(e[1],e[2],e[3],1):(e=Ko.exec(t))?new z(e[1]*255/100,e[2]*255/100,e[3]*255/100,1):(e=Qo.exec(t))?ne(
e[1],e[2],e[3],e[4]):(e=Zo.exec(t))?ne(e[1]*255/100,e[2]*255/100,e[3]*255/100,e[4]):(e=Jo.exec(t))?Un(e[1],e[2]/100,e[3]/100,1):(e=jo.exec(t))?Un(e[1],e[2]/100,e[3]/100,e[4]):Fn.hasOwnProperty(t)?Wn(Fn[t]):
t==="transparent"?new z(NaN,NaN,NaN,0):null}function Wn(t){return new z(t>>16&255,t>>8&255,t&255,1)}function ne(t,e,n,r){return r<=0&&(t=e=n=NaN),new z(t,e,n,r)}function Fe(t){return t instanceof pt||
(t=xt(t)),t?(t=t.rgb(),new z(t.r,t.g,t.b,t.opacity)):new z}function Rt(t,e,n,r){return arguments.length===1?Fe(t):new z(t,e,n,r??1)}function z(t,e,n,r){this.r=+t,this.g=+e,this.b=+n,this.opacity=+r}It(
z,Rt,Pt(pt,{brighter(t){return t=t==null?Nt:Math.pow(Nt,t),new z(this.r*t,this.g*t,this.b*t,this.opacity)},darker(t){return t=t==null?wt:Math.pow(wt,t),new z(this.r*t,this.g*t,this.b*t,this.opacity)},
rgb(){return this},clamp(){return new z(vt(this.r),vt(this.g),vt(this.b),ie(this.opacity))},displayable(){return-.5<=this.r&&this.r<255.5&&-.5<=this.g&&this.g<255.5&&-.5<=this.b&&this.b<255.5&&0<=this.
opacity&&this.opacity<=1},hex:Yn,formatHex:Yn,formatHex8:ns,formatRgb:Gn,toString:Gn}));function Yn(){return`#${yt(this.r)}${yt(this.g)}${yt(this.b)}`}function ns(){return`#${yt(this.r)}${yt(this.g)}${yt(
this.b)}${yt((isNaN(this.opacity)?1:this.opacity)*255)}`}function Gn(){let t=ie(this.opacity);return`${t===1?"rgb(":"rgba("}${vt(this.r)}, ${vt(this.g)}, ${vt(this.b)}${t===1?")":`, ${t})`}`}function ie(t){
return isNaN(t)?1:Math.max(0,Math.min(1,t))}function vt(t){return Math.max(0,Math.min(255,Math.round(t)||0))}function yt(t){return t=vt(t),(t<16?"0":"")+t.toString(16)}function Un(t,e,n,r){return r<=0?
t=e=n=NaN:n<=0||n>=1?t=e=NaN:e<=0&&(t=NaN),new K(t,e,n,r)}function jn(t){if(t instanceof K)return new K(t.h,t.s,t.l,t.opacity);if(t instanceof pt||(t=xt(t)),!t)return new K;if(t instanceof K)return t;
t=t.rgb();var e=t.r/255,n=t.g/255,r=t.b/255,i=Math.min(e,n,r),o=Math.max(e,n,r),s=NaN,a=o-i,u=(o+i)/2;return a?(e===o?s=(n-r)/a+(n<r)*6:n===o?s=(r-e)/a+2:s=(e-n)/a+4,a/=u<.5?o+i:2-o-i,s*=60):a=u>0&&u<
1?0:s,new K(s,a,u,t.opacity)}function se(t,e,n,r){return arguments.length===1?jn(t):new K(t,e,n,r??1)}function K(t,e,n,r){this.h=+t,this.s=+e,this.l=+n,this.opacity=+r}It(K,se,Pt(pt,{brighter(t){return t=
t==null?Nt:Math.pow(Nt,t),new K(this.h,this.s,this.l*t,this.opacity)},darker(t){return t=t==null?wt:Math.pow(wt,t),new K(this.h,this.s,this.l*t,this.opacity)},rgb(){var t=this.h%360+(this.h<0)*360,e=isNaN(
t)||isNaN(this.s)?0:this.s,n=this.l,r=n+(n<.5?n:1-n)*e,i=2*n-r;return new z(Pe(t>=240?t-240:t+120,i,r),Pe(t,i,r),Pe(t<120?t+240:t-120,i,r),this.opacity)},clamp(){return new K(Kn(this.h),re(this.s),re(
this.l),ie(this.opacity))},displayable(){return(0<=this.s&&this.s<=1||isNaN(this.s))&&0<=this.l&&this.l<=1&&0<=this.opacity&&this.opacity<=1},formatHsl(){let t=ie(this.opacity);return`${t===1?"hsl(":"\
hsla("}${Kn(this.h)}, ${re(this.s)*100}%, ${re(this.l)*100}%${t===1?")":`, ${t})`}`}}));function Kn(t){return t=(t||0)%360,t<0?t+360:t}function re(t){return Math.max(0,Math.min(1,t||0))}function Pe(t,e,n){
return(t<60?e+(n-e)*t/60:t<180?n:t<240?e+(n-e)*(240-t)/60:e)*255}var tr=Math.PI/180,er=180/Math.PI,oe=18,nr=.96422,rr=1,ir=.82521,or=4/29,St=6/29,sr=3*St*St,rs=St*St*St;function ar(t){if(t instanceof et)
return new et(t.l,t.a,t.b,t.opacity);if(t instanceof at)return cr(t);t instanceof z||(t=Fe(t));var e=Be(t.r),n=Be(t.g),r=Be(t.b),i=Re((.2225045*e+.7168786*n+.0606169*r)/rr),o,s;return e===n&&n===r?o=s=
i:(o=Re((.4360747*e+.3850649*n+.1430804*r)/nr),s=Re((.0139322*e+.0971045*n+.7141733*r)/ir)),new et(116*i-16,500*(o-i),200*(i-s),t.opacity)}function ur(t,e,n,r){return arguments.length===1?ar(t):new et(t,e,n,r??1)}function et(t,e,n,r){this.l=+t,this.a=+e,this.b=+n,this.opacity=+r}It(et,ur,Pt(pt,{brighter(t){return new et(this.l+oe*(t??1),
this.a,this.b,this.opacity)},darker(t){return new et(this.l-oe*(t??1),this.a,this.b,this.opacity)},rgb(){var t=(this.l+16)/116,e=isNaN(this.a)?t:t+this.a/500,n=isNaN(this.b)?t:t-this.b/200;return e=nr*
Ve(e),t=rr*Ve(t),n=ir*Ve(n),new z(De(3.1338561*e-1.6168667*t-.4906146*n),De(-.9787684*e+1.9161415*t+.033454*n),De(.0719453*e-.2289914*t+1.4052427*n),this.opacity)}}));function Re(t){return t>rs?Math.pow(
t,1/3):t/sr+or}function Ve(t){return t>St?t*t*t:sr*(t-or)}function De(t){return 255*(t<=.0031308?12.92*t:1.055*Math.pow(t,1/2.4)-.055)}function Be(t){return(t/=255)<=.04045?t/12.92:Math.pow((t+.055)/1.055,
2.4)}function is(t){if(t instanceof at)return new at(t.h,t.c,t.l,t.opacity);if(t instanceof et||(t=ar(t)),t.a===0&&t.b===0)return new at(NaN,0<t.l&&t.l<100?0:NaN,t.l,t.opacity);var e=Math.atan2(t.b,t.
a)*er;return new at(e<0?e+360:e,Math.sqrt(t.a*t.a+t.b*t.b),t.l,t.opacity)}function ae(t,e,n,r){return arguments.length===1?is(t):new at(t,e,n,r??1)}function at(t,e,n,r){this.h=+t,this.c=+e,this.l=+n,this.opacity=+r}function cr(t){if(isNaN(t.h))return new et(t.l,0,0,t.opacity);
var e=t.h*tr;return new et(t.l,Math.cos(e)*t.c,Math.sin(e)*t.c,t.opacity)}It(at,ae,Pt(pt,{brighter(t){return new at(this.h,this.c,this.l+oe*(t??1),this.opacity)},darker(t){return new at(this.h,this.c,
this.l-oe*(t??1),this.opacity)},rgb(){return cr(this).rgb()}}));var lr=-.14861,qe=1.78277,Xe=-.29227,ue=-.90649,Ht=1.97294,Qn=Ht*ue,Zn=Ht*qe,Jn=qe*Xe-ue*lr;function os(t){if(t instanceof bt)return new bt(
t.h,t.s,t.l,t.opacity);t instanceof z||(t=Fe(t));var e=t.r/255,n=t.g/255,r=t.b/255,i=(Jn*r+Qn*e-Zn*n)/(Jn+Qn-Zn),o=r-i,s=(Ht*(n-i)-Xe*o)/ue,a=Math.sqrt(s*s+o*o)/(Ht*i*(1-i)),u=a?Math.atan2(s,o)*er-120:
NaN;return new bt(u<0?u+360:u,a,i,t.opacity)}function ce(t,e,n,r){return arguments.length===1?os(t):new bt(t,e,n,r??1)}function bt(t,e,n,r){this.h=+t,this.s=+e,this.l=+n,this.opacity=+r}It(bt,ce,Pt(pt,
{brighter(t){return t=t==null?Nt:Math.pow(Nt,t),new bt(this.h,this.s,this.l*t,this.opacity)},darker(t){return t=t==null?wt:Math.pow(wt,t),new bt(this.h,this.s,this.l*t,this.opacity)},rgb(){var t=isNaN(
this.h)?0:(this.h+120)*tr,e=+this.l,n=isNaN(this.s)?0:this.s*e*(1-e),r=Math.cos(t),i=Math.sin(t);return new z(255*(e+n*(lr*r+qe*i)),255*(e+n*(Xe*r+ue*i)),255*(e+n*(Ht*r)),this.opacity)}}));function pr(t,e,n,r,i){var o=t*t,s=o*t;return((1-3*t+3*o-s)*e+(4-6*o+3*s)*n+(1+3*t+3*o-3*s)*r+s*i)/6}function ss(t){var e=t.length-1;return function(n){var r=n<=0?n=0:n>=1?(n=1,e-1):Math.floor(n*e),i=t[r],
o=t[r+1],s=r>0?t[r-1]:2*i-o,a=r<e-1?t[r+2]:2*o-i;return pr((n-r/e)*e,s,i,o,a)}}function as(t){var e=t.length;return function(n){var r=Math.floor(((n%=1)<0?++n:n)*e),i=t[(r+e-1)%e],o=t[r%e],s=t[(r+1)%e],
a=t[(r+2)%e];return pr((n-r/e)*e,i,o,s,a)}}var Ue=t=>()=>t;function mr(t,e){return function(n){return t+n*e}}function us(t,e,n){return t=Math.pow(t,n),e=Math.pow(e,n)-t,n=1/n,function(r){return Math.pow(
t+r*e,n)}}function Ke(t,e){var n=e-t;return n?mr(t,n>180||n<-180?n-360*Math.round(n/360):n):Ue(isNaN(t)?e:t)}function cs(t){return(t=+t)==1?D:function(e,n){return n-e?us(e,n,t):Ue(isNaN(e)?n:e)}}function D(t,e){
var n=e-t;return n?mr(t,n):Ue(isNaN(t)?e:t)}var Qe=(function t(e){var n=cs(e);function r(i,o){var s=n((i=Rt(i)).r,(o=Rt(o)).r),a=n(i.g,o.g),u=n(i.b,o.b),c=D(i.opacity,o.opacity);return function(l){return i.
r=s(l),i.g=a(l),i.b=u(l),i.opacity=c(l),i+""}}return r.gamma=t,r})(1);function dr(t){return function(e){var n=e.length,r=new Array(n),i=new Array(n),o=new Array(n),s,a;for(s=0;s<n;++s)a=Rt(e[s]),r[s]=
a.r||0,i[s]=a.g||0,o[s]=a.b||0;return r=t(r),i=t(i),o=t(o),a.opacity=1,function(u){return a.r=r(u),a.g=i(u),a.b=o(u),a+""}}}var lu=dr(ss),fu=dr(as);function ut(t,e){return t=+t,e=+e,function(n){return t*(1-n)+e*n}}var Ye=/[-+]?(?:\d+\.?\d*|\.?\d+)(?:[eE][-+]?\d+)?/g,We=new RegExp(Ye.source,"g");function ls(t){return function(){return t}}function fs(t){return function(e){return t(e)+""}}function gr(t,e){var n=Ye.
lastIndex=We.lastIndex=0,r,i,o,s=-1,a=[],u=[];for(t=t+"",e=e+"";(r=Ye.exec(t))&&(i=We.exec(e));)(o=i.index)>n&&(o=e.slice(n,o),a[s]?a[s]+=o:a[++s]=o),(r=r[0])===(i=i[0])?a[s]?a[s]+=i:a[++s]=i:(a[++s]=
null,u.push({i:s,x:ut(r,i)})),n=We.lastIndex;return n<e.length&&(o=e.slice(n),a[s]?a[s]+=o:a[++s]=o),a.length<2?u[0]?fs(u[0].x):ls(e):(e=u.length,function(c){for(var l=0,h;l<e;++l)a[(h=u[l]).i]=h.x(c);
return a.join("")})}var fr=180/Math.PI,Ge={translateX:0,translateY:0,rotate:0,skewX:0,scaleX:1,scaleY:1};function yr(t,e,n,r,i,o){var s,a,u;return(s=Math.sqrt(t*t+e*e))&&(t/=s,e/=s),(u=t*n+e*r)&&(n-=t*u,r-=e*u),(a=Math.sqrt(
n*n+r*r))&&(n/=a,r/=a,u/=a),t*r<e*n&&(t=-t,e=-e,u=-u,s=-s),{translateX:i,translateY:o,rotate:Math.atan2(e,t)*fr,skewX:Math.atan(u)*fr,scaleX:s,scaleY:a}}var le;function hs(t){let e=new(typeof DOMMatrix==
"function"?DOMMatrix:WebKitCSSMatrix)(t+"");return e.isIdentity?Ge:yr(e.a,e.b,e.c,e.d,e.e,e.f)}function ps(t){return t==null||(le||(le=document.createElementNS("http://www.w3.org/2000/svg","g")),le.setAttribute(
"transform",t),!(t=le.transform.baseVal.consolidate()))?Ge:(t=t.matrix,yr(t.a,t.b,t.c,t.d,t.e,t.f))}function vr(t,e,n,r){function i(c){return c.length?c.pop()+" ":""}function o(c,l,h,m,p,y){if(c!==h||
l!==m){var x=p.push("translate(",null,e,null,n);y.push({i:x-4,x:ut(c,h)},{i:x-2,x:ut(l,m)})}else(h||m)&&p.push("translate("+h+e+m+n)}function s(c,l,h,m){c!==l?(c-l>180?l+=360:l-c>180&&(c+=360),m.push(
{i:h.push(i(h)+"rotate(",null,r)-2,x:ut(c,l)})):l&&h.push(i(h)+"rotate("+l+r)}function a(c,l,h,m){c!==l?m.push({i:h.push(i(h)+"skewX(",null,r)-2,x:ut(c,l)}):l&&h.push(i(h)+"skewX("+l+r)}function u(c,l,h,m,p,y){
if(c!==h||l!==m){var x=p.push(i(p)+"scale(",null,",",null,")");y.push({i:x-4,x:ut(c,h)},{i:x-2,x:ut(l,m)})}else(h!==1||m!==1)&&p.push(i(p)+"scale("+h+","+m+")")}return function(c,l){var h=[],m=[];return c=
t(c),l=t(l),o(c.translateX,c.translateY,l.translateX,l.translateY,h,m),s(c.rotate,l.rotate,h,m),a(c.skewX,l.skewX,h,m),u(c.scaleX,c.scaleY,l.scaleX,l.scaleY,h,m),c=l=null,function(p){for(var y=-1,x=m.
length,S;++y<x;)h[(S=m[y]).i]=S.x(p);return h.join("")}}}var br=vr(hs,"px, ","px)","deg)"),wr=vr(ps,", ",")",")"),ms=1e-12;function hr(t){return((t=Math.exp(t))+1/t)/2}function ds(t){return((t=Math.exp(
t))-1/t)/2}function gs(t){return((t=Math.exp(2*t))-1)/(t+1)}var xr=(function t(e,n,r){function i(o,s){var a=o[0],u=o[1],c=o[2],l=s[0],h=s[1],m=s[2],p=l-a,y=h-u,x=p*p+y*y,S,g;if(x<ms)g=Math.log(m/c)/e,
S=function($){return[a+$*p,u+$*y,c*Math.exp(e*$*g)]};else{var N=Math.sqrt(x),k=(m*m-c*c+r*x)/(2*c*n*N),P=(m*m-c*c-r*x)/(2*m*n*N),M=Math.log(Math.sqrt(k*k+1)-k),I=Math.log(Math.sqrt(P*P+1)-P);g=(I-M)/e,
S=function($){var R=$*g,rt=hr(M),q=c/(n*N)*(rt*gs(e*R+M)-ds(M));return[a+q*p,u+q*y,c*rt/hr(e*R+M)]}}return S.duration=Math.abs(g)*1e3*e/Math.SQRT2,S}return i.rho=function(o){var s=Math.max(.001,+o),a=s*
s,u=a*a;return t(s,a,u)},i})(Math.SQRT2,2,4);function _r(t){return function(e,n){var r=t((e=se(e)).h,(n=se(n)).h),i=D(e.s,n.s),o=D(e.l,n.l),s=D(e.opacity,n.opacity);return function(a){return e.h=r(a),
e.s=i(a),e.l=o(a),e.opacity=s(a),e+""}}}var hu=_r(Ke),pu=_r(D);function Mr(t){return function(e,n){var r=t((e=ae(e)).h,(n=ae(n)).h),i=D(e.c,n.c),o=D(e.l,n.l),s=D(e.opacity,n.opacity);return function(a){return e.h=r(a),e.c=i(a),e.l=o(a),e.opacity=s(a),e+""}}}var mu=Mr(
Ke),du=Mr(D);function Er(t){return(function e(n){n=+n;function r(i,o){var s=t((i=ce(i)).h,(o=ce(o)).h),a=D(i.s,o.s),u=D(i.l,o.l),c=D(i.opacity,o.opacity);return function(l){return i.h=s(l),i.s=a(l),i.
l=u(Math.pow(l,n)),i.opacity=c(l),i+""}}return r.gamma=e,r})(1)}var gu=Er(Ke),yu=Er(D);var Ct=0,Dt=0,Vt=0,Ar=1e3,fe,Bt,he=0,_t=0,me=0,Ft=typeof performance=="object"&&performance.now?performance:Date,Sr=typeof window=="object"&&window.requestAnimationFrame?window.requestAnimationFrame.bind(
window):function(t){setTimeout(t,17)};function de(){return _t||(Sr(ys),_t=Ft.now()+me)}function ys(){_t=0}function pe(){this._call=this._time=this._next=null}pe.prototype=Je.prototype={constructor:pe,
restart:function(t,e,n){if(typeof t!="function")throw new TypeError("callback is not a function");n=(n==null?de():+n)+(e==null?0:+e),!this._next&&Bt!==this&&(Bt?Bt._next=this:fe=this,Bt=this),this._call=
t,this._time=n,Ze()},stop:function(){this._call&&(this._call=null,this._time=1/0,Ze())}};function Je(t,e,n){var r=new pe;return r.restart(t,e,n),r}function vs(){de(),++Ct;for(var t=fe,e;t;)(e=_t-t._time)>=
0&&t._call.call(void 0,e),t=t._next;--Ct}function Tr(){_t=(he=Ft.now())+me,Ct=Dt=0;try{vs()}finally{Ct=0,ws(),_t=0}}function bs(){var t=Ft.now(),e=t-he;e>Ar&&(me-=e,he=t)}function ws(){for(var t,e=fe,
n,r=1/0;e;)e._call?(r>e._time&&(r=e._time),t=e,e=e._next):(n=e._next,e._next=null,e=t?t._next=n:fe=n);Bt=t,Ze(r)}function Ze(t){if(!Ct){Dt&&(Dt=clearTimeout(Dt));var e=t-_t;e>24?(t<1/0&&(Dt=setTimeout(
Tr,Math.ceil(t-Ft.now()-me)+1)),Vt&&(Vt=clearInterval(Vt))):(Vt||(he=Ft.now(),Vt=setInterval(bs,Ar)),Ct=1,Sr(Tr))}}function je(t,e,n){var r=new pe;return e=e==null?0:+e,r.restart(i=>{r.stop(),t(i+e)},
e,n),r}function Ir(t){return((t*=2)<=1?t*t*t:(t-=2)*t*t+2)/2}var tn=3,wu=(function t(e){e=+e;function n(r){return Math.pow(r,e)}return n.exponent=t,n})(tn),xu=(function t(e){e=+e;function n(r){return 1-Math.
pow(1-r,e)}return n.exponent=t,n})(tn),_u=(function t(e){e=+e;function n(r){return((r*=2)<=1?Math.pow(r,e):2-Math.pow(2-r,e))/2}return n.exponent=t,n})(tn),xs=Math.PI,Mu=xs/2;function ge(t){return(Math.pow(2,-10*t)-.0009765625)*1.0009775171065494}var Nr=4/11,Eu=6/11,Tu=8/11,Au=3/4,Su=9/11,Nu=10/11,Iu=15/16,Cu=21/22,ku=63/64,Lu=1/Nr/Nr;var en=1.70158,$u=(function t(e){e=+e;function n(r){return(r=+r)*r*(e*(r-1)+r)}return n.overshoot=t,n})(en),zu=(function t(e){e=+e;function n(r){return--r*r*((r+1)*e+r)+1}return n.overshoot=t,n})(en),
Ou=(function t(e){e=+e;function n(r){return((r*=2)<1?r*r*((e+1)*r-e):(r-=2)*r*((e+1)*r+e)+2)/2}return n.overshoot=t,n})(en),kt=2*Math.PI,nn=1,rn=.3,Hu=(function t(e,n){var r=Math.asin(1/(e=Math.max(1,
e)))*(n/=kt);function i(o){return e*ge(- --o)*Math.sin((r-o)/n)}return i.amplitude=function(o){return t(o,n*kt)},i.period=function(o){return t(e,o)},i})(nn,rn),Pu=(function t(e,n){var r=Math.asin(1/(e=
Math.max(1,e)))*(n/=kt);function i(o){return 1-e*ge(o=+o)*Math.sin((o+r)/n)}return i.amplitude=function(o){return t(o,n*kt)},i.period=function(o){return t(e,o)},i})(nn,rn),Ru=(function t(e,n){var r=Math.
asin(1/(e=Math.max(1,e)))*(n/=kt);function i(o){return((o=o*2-1)<0?e*ge(-o)*Math.sin((r-o)/n):2-e*ge(o)*Math.sin((r+o)/n))/2}return i.amplitude=function(o){return t(o,n*kt)},i.period=function(o){return t(
e,o)},i})(nn,rn);var _s=zt("start","end","cancel","interrupt"),Ms=[],Lr=0,Cr=1,on=2,ye=3,kr=4,sn=5,ve=6;function be(t,e,n,r,i,o){var s=t.__transition;if(!s)t.__transition={};else if(n in s)return;Es(t,n,{name:e,index:r,
group:i,on:_s,tween:Ms,time:o.time,delay:o.delay,duration:o.duration,ease:o.ease,timer:null,state:Lr})}function an(t,e){var n=Q(t,e);if(n.state>Lr)throw new Error("too late; already scheduled");return n}
function nt(t,e){var n=Q(t,e);if(n.state>ye)throw new Error("too late; already running");return n}function Q(t,e){var n=t.__transition;if(!n||!(n=n[e]))throw new Error("transition not found");return n}
function Es(t,e,n){var r=t.__transition,i;r[e]=n,n.timer=Je(o,0,n.time);function o(c){n.state=Cr,n.timer.restart(s,n.delay,n.time),n.delay<=c&&s(c-n.delay)}function s(c){var l,h,m,p;if(n.state!==Cr)return u();
for(l in r)if(p=r[l],p.name===n.name){if(p.state===ye)return je(s);p.state===kr?(p.state=ve,p.timer.stop(),p.on.call("interrupt",t,t.__data__,p.index,p.group),delete r[l]):+l<e&&(p.state=ve,p.timer.stop(),
p.on.call("cancel",t,t.__data__,p.index,p.group),delete r[l])}if(je(function(){n.state===ye&&(n.state=kr,n.timer.restart(a,n.delay,n.time),a(c))}),n.state=on,n.on.call("start",t,t.__data__,n.index,n.group),
n.state===on){for(n.state=ye,i=new Array(m=n.tween.length),l=0,h=-1;l<m;++l)(p=n.tween[l].value.call(t,t.__data__,n.index,n.group))&&(i[++h]=p);i.length=h+1}}function a(c){for(var l=c<n.duration?n.ease.
call(null,c/n.duration):(n.timer.restart(u),n.state=sn,1),h=-1,m=i.length;++h<m;)i[h].call(t,l);n.state===sn&&(n.on.call("end",t,t.__data__,n.index,n.group),u())}function u(){n.state=ve,n.timer.stop(),
delete r[e];for(var c in r)return;delete t.__transition}}function qt(t,e){var n=t.__transition,r,i,o=!0,s;if(n){e=e==null?null:e+"";for(s in n){if((r=n[s]).name!==e){o=!1;continue}i=r.state>on&&r.state<
sn,r.state=ve,r.timer.stop(),r.on.call(i?"interrupt":"cancel",t,t.__data__,r.index,r.group),delete n[s]}o&&delete t.__transition}}function Ts(t){return this.each(function(){qt(this,t)})}function As(t,e){
var n,r;return function(){var i=nt(this,t),o=i.tween;if(o!==n){r=n=o;for(var s=0,a=r.length;s<a;++s)if(r[s].name===e){r=r.slice(),r.splice(s,1);break}}i.tween=r}}function Ss(t,e,n){var r,i;if(typeof n!=
"function")throw new Error;return function(){var o=nt(this,t),s=o.tween;if(s!==r){i=(r=s).slice();for(var a={name:e,value:n},u=0,c=i.length;u<c;++u)if(i[u].name===e){i[u]=a;break}u===c&&i.push(a)}o.tween=
i}}function Ns(t,e){var n=this._id;if(t+="",arguments.length<2){for(var r=Q(this.node(),n).tween,i=0,o=r.length,s;i<o;++i)if((s=r[i]).name===t)return s.value;return null}return this.each((e==null?As:Ss)(
n,t,e))}function un(t,e,n){var r=t._id;return t.each(function(){var i=nt(this,r);(i.value||(i.value={}))[e]=n.apply(this,arguments)}),function(i){return Q(i,r).value[e]}}function $r(t,e){var n;return(typeof e==
"number"?ut:e instanceof xt?Qe:(n=xt(e))?(e=n,Qe):gr)(t,e)}function Is(t){return function(){this.removeAttribute(t)}}function Cs(t){return function(){this.removeAttributeNS(t.space,t.local)}}function ks(t,e,n){
var r,i=n+"",o;return function(){var s=this.getAttribute(t);return s===i?null:s===r?o:o=e(r=s,n)}}function Ls(t,e,n){var r,i=n+"",o;return function(){var s=this.getAttributeNS(t.space,t.local);return s===
i?null:s===r?o:o=e(r=s,n)}}function $s(t,e,n){var r,i,o;return function(){var s,a=n(this),u;return a==null?void this.removeAttribute(t):(s=this.getAttribute(t),u=a+"",s===u?null:s===r&&u===i?o:(i=u,o=
e(r=s,a)))}}function zs(t,e,n){var r,i,o;return function(){var s,a=n(this),u;return a==null?void this.removeAttributeNS(t.space,t.local):(s=this.getAttributeNS(t.space,t.local),u=a+"",s===u?null:s===r&&
u===i?o:(i=u,o=e(r=s,a)))}}function Os(t,e){var n=$t(t),r=n==="transform"?wr:$r;return this.attrTween(t,typeof e=="function"?(n.local?zs:$s)(n,r,un(this,"attr."+t,e)):e==null?(n.local?Cs:Is)(n):(n.local?
Ls:ks)(n,r,e))}function Hs(t,e){return function(n){this.setAttribute(t,e.call(this,n))}}function Ps(t,e){return function(n){this.setAttributeNS(t.space,t.local,e.call(this,n))}}function Rs(t,e){var n,
r;function i(){var o=e.apply(this,arguments);return o!==r&&(n=(r=o)&&Ps(t,o)),n}return i._value=e,i}function Vs(t,e){var n,r;function i(){var o=e.apply(this,arguments);return o!==r&&(n=(r=o)&&Hs(t,o)),
n}return i._value=e,i}function Ds(t,e){var n="attr."+t;if(arguments.length<2)return(n=this.tween(n))&&n._value;if(e==null)return this.tween(n,null);if(typeof e!="function")throw new Error;var r=$t(t);
return this.tween(n,(r.local?Rs:Vs)(r,e))}function Bs(t,e){return function(){an(this,t).delay=+e.apply(this,arguments)}}function Fs(t,e){return e=+e,function(){an(this,t).delay=e}}function qs(t){var e=this.
_id;return arguments.length?this.each((typeof t=="function"?Bs:Fs)(e,t)):Q(this.node(),e).delay}function Xs(t,e){return function(){nt(this,t).duration=+e.apply(this,arguments)}}function Ws(t,e){return e=
+e,function(){nt(this,t).duration=e}}function Ys(t){var e=this._id;return arguments.length?this.each((typeof t=="function"?Xs:Ws)(e,t)):Q(this.node(),e).duration}function Gs(t,e){if(typeof e!="functio\
n")throw new Error;return function(){nt(this,t).ease=e}}function Us(t){var e=this._id;return arguments.length?this.each(Gs(e,t)):Q(this.node(),e).ease}function Ks(t,e){return function(){var n=e.apply(
this,arguments);if(typeof n!="function")throw new Error;nt(this,t).ease=n}}function Qs(t){if(typeof t!="function")throw new Error;return this.each(Ks(this._id,t))}function Zs(t){typeof t!="function"&&
(t=$e(t));for(var e=this._groups,n=e.length,r=new Array(n),i=0;i<n;++i)for(var o=e[i],s=o.length,a=r[i]=[],u,c=0;c<s;++c)(u=o[c])&&t.call(u,u.__data__,c,o)&&a.push(u);return new lt(r,this._parents,this.
_name,this._id)}function Js(t){if(t._id!==this._id)throw new Error;for(var e=this._groups,n=t._groups,r=e.length,i=n.length,o=Math.min(r,i),s=new Array(r),a=0;a<o;++a)for(var u=e[a],c=n[a],l=u.length,
h=s[a]=new Array(l),m,p=0;p<l;++p)(m=u[p]||c[p])&&(h[p]=m);for(;a<r;++a)s[a]=e[a];return new lt(s,this._parents,this._name,this._id)}function js(t){return(t+"").trim().split(/^|\s+/).every(function(e){
var n=e.indexOf(".");return n>=0&&(e=e.slice(0,n)),!e||e==="start"})}function ta(t,e,n){var r,i,o=js(e)?an:nt;return function(){var s=o(this,t),a=s.on;a!==r&&(i=(r=a).copy()).on(e,n),s.on=i}}function ea(t,e){
var n=this._id;return arguments.length<2?Q(this.node(),n).on.on(t):this.each(ta(n,t,e))}function na(t){return function(){var e=this.parentNode;for(var n in this.__transition)if(+n!==t)return;e&&e.removeChild(
this)}}function ra(){return this.on("end.remove",na(this._id))}function ia(t){var e=this._name,n=this._id;typeof t!="function"&&(t=te(t));for(var r=this._groups,i=r.length,o=new Array(i),s=0;s<i;++s)for(var a=r[s],
u=a.length,c=o[s]=new Array(u),l,h,m=0;m<u;++m)(l=a[m])&&(h=t.call(l,l.__data__,m,a))&&("__data__"in l&&(h.__data__=l.__data__),c[m]=h,be(c[m],e,n,m,c,Q(l,n)));return new lt(o,this._parents,e,n)}function oa(t){
var e=this._name,n=this._id;typeof t!="function"&&(t=Le(t));for(var r=this._groups,i=r.length,o=[],s=[],a=0;a<i;++a)for(var u=r[a],c=u.length,l,h=0;h<c;++h)if(l=u[h]){for(var m=t.call(l,l.__data__,h,u),
p,y=Q(l,n),x=0,S=m.length;x<S;++x)(p=m[x])&&be(p,e,n,x,m,y);o.push(m),s.push(l)}return new lt(o,s,e,n)}var sa=gt.prototype.constructor;function aa(){return new sa(this._groups,this._parents)}function ua(t,e){
var n,r,i;return function(){var o=dt(this,t),s=(this.style.removeProperty(t),dt(this,t));return o===s?null:o===n&&s===r?i:i=e(n=o,r=s)}}function zr(t){return function(){this.style.removeProperty(t)}}function ca(t,e,n){
var r,i=n+"",o;return function(){var s=dt(this,t);return s===i?null:s===r?o:o=e(r=s,n)}}function la(t,e,n){var r,i,o;return function(){var s=dt(this,t),a=n(this),u=a+"";return a==null&&(u=a=(this.style.
removeProperty(t),dt(this,t))),s===u?null:s===r&&u===i?o:(i=u,o=e(r=s,a))}}function fa(t,e){var n,r,i,o="style."+e,s="end."+o,a;return function(){var u=nt(this,t),c=u.on,l=u.value[o]==null?a||(a=zr(e)):
void 0;(c!==n||i!==l)&&(r=(n=c).copy()).on(s,i=l),u.on=r}}function ha(t,e,n){var r=(t+="")=="transform"?br:$r;return e==null?this.styleTween(t,ua(t,r)).on("end.style."+t,zr(t)):typeof e=="function"?this.
styleTween(t,la(t,r,un(this,"style."+t,e))).each(fa(this._id,t)):this.styleTween(t,ca(t,r,e),n).on("end.style."+t,null)}function pa(t,e,n){return function(r){this.style.setProperty(t,e.call(this,r),n)}}
function ma(t,e,n){var r,i;function o(){var s=e.apply(this,arguments);return s!==i&&(r=(i=s)&&pa(t,s,n)),r}return o._value=e,o}function da(t,e,n){var r="style."+(t+="");if(arguments.length<2)return(r=
this.tween(r))&&r._value;if(e==null)return this.tween(r,null);if(typeof e!="function")throw new Error;return this.tween(r,ma(t,e,n??""))}function ga(t){return function(){this.textContent=t}}function ya(t){
return function(){var e=t(this);this.textContent=e??""}}function va(t){return this.tween("text",typeof t=="function"?ya(un(this,"text",t)):ga(t==null?"":t+""))}function ba(t){return function(e){this.textContent=
t.call(this,e)}}function wa(t){var e,n;function r(){var i=t.apply(this,arguments);return i!==n&&(e=(n=i)&&ba(i)),e}return r._value=t,r}function xa(t){var e="text";if(arguments.length<1)return(e=this.tween(
e))&&e._value;if(t==null)return this.tween(e,null);if(typeof t!="function")throw new Error;return this.tween(e,wa(t))}function _a(){for(var t=this._name,e=this._id,n=Or(),r=this._groups,i=r.length,o=0;o<
i;++o)for(var s=r[o],a=s.length,u,c=0;c<a;++c)if(u=s[c]){var l=Q(u,e);be(u,t,n,c,s,{time:l.time+l.delay+l.duration,delay:0,duration:l.duration,ease:l.ease})}return new lt(r,this._parents,t,n)}function Ma(){
var t,e,n=this,r=n._id,i=n.size();return new Promise(function(o,s){var a={value:s},u={value:function(){--i===0&&o()}};n.each(function(){var c=nt(this,r),l=c.on;l!==t&&(e=(t=l).copy(),e._.cancel.push(a),
e._.interrupt.push(a),e._.end.push(u)),c.on=e}),i===0&&o()})}var Ea=0;function lt(t,e,n,r){this._groups=t,this._parents=e,this._name=n,this._id=r}function Ta(t){return gt().transition(t)}function Or(){
return++Ea}var ct=gt.prototype;lt.prototype=Ta.prototype={constructor:lt,select:ia,selectAll:oa,selectChild:ct.selectChild,selectChildren:ct.selectChildren,filter:Zs,merge:Js,selection:aa,transition:_a,
call:ct.call,nodes:ct.nodes,node:ct.node,size:ct.size,empty:ct.empty,each:ct.each,on:ea,attr:Os,attrTween:Ds,style:ha,styleTween:da,text:va,textTween:xa,remove:ra,tween:Ns,delay:qs,duration:Ys,ease:Us,
easeVarying:Qs,end:Ma,[Symbol.iterator]:ct[Symbol.iterator]};var Aa={time:null,delay:0,duration:250,ease:Ir};function Sa(t,e){for(var n;!(n=t.__transition)||!(n=n[e]);)if(!(t=t.parentNode))throw new Error(
`transition ${e} not found`);return n}function Na(t){var e,n;t instanceof lt?(e=t._id,t=t._name):(e=Or(),(n=Aa).time=de(),t=t==null?null:t+"");for(var r=this._groups,i=r.length,o=0;o<i;++o)for(var s=r[o],
a=s.length,u,c=0;c<a;++c)(u=s[c])&&be(u,t,e,c,s,n||Sa(u,e));return new lt(r,this._parents,t,e)}gt.prototype.interrupt=Ts;gt.prototype.transition=Na;var we=t=>()=>t;function Ia(t,{sourceEvent:e,target:n,transform:r,dispatch:i}){Object.defineProperties(this,{type:{value:t,enumerable:!0,configurable:!0},sourceEvent:{value:e,enumerable:!0,configurable:!0},
target:{value:n,enumerable:!0,configurable:!0},transform:{value:r,enumerable:!0,configurable:!0},_:{value:i}})}function ft(t,e,n){this.k=t,this.x=e,this.y=n}ft.prototype={constructor:ft,scale:function(t){
return t===1?this:new ft(this.k*t,this.x,this.y)},translate:function(t,e){return t===0&e===0?this:new ft(this.k,this.x+this.k*t,this.y+this.k*e)},apply:function(t){return[t[0]*this.k+this.x,t[1]*this.
k+this.y]},applyX:function(t){return t*this.k+this.x},applyY:function(t){return t*this.k+this.y},invert:function(t){return[(t[0]-this.x)/this.k,(t[1]-this.y)/this.k]},invertX:function(t){return(t-this.
x)/this.k},invertY:function(t){return(t-this.y)/this.k},rescaleX:function(t){return t.copy().domain(t.range().map(this.invertX,this).map(t.invert,t))},rescaleY:function(t){return t.copy().domain(t.range().
map(this.invertY,this).map(t.invert,t))},toString:function(){return"translate("+this.x+","+this.y+") scale("+this.k+")"}};var Lt=new ft(1,0,0);ln.prototype=ft.prototype;function ln(t){for(;!t.__zoom;)
if(!(t=t.parentNode))return Lt;return t.__zoom}function cn(t){t.stopImmediatePropagation()}function Xt(t){t.preventDefault(),t.stopImmediatePropagation()}function Ca(t){return(!t.ctrlKey||t.type==="wh\
eel")&&!t.button}function ka(){var t=this;return t instanceof SVGElement?(t=t.ownerSVGElement||t,t.hasAttribute("viewBox")?(t=t.viewBox.baseVal,[[t.x,t.y],[t.x+t.width,t.y+t.height]]):[[0,0],[t.width.
baseVal.value,t.height.baseVal.value]]):[[0,0],[t.clientWidth,t.clientHeight]]}function Hr(){return this.__zoom||Lt}function La(t){return-t.deltaY*(t.deltaMode===1?.05:t.deltaMode?1:.002)*(t.ctrlKey?10:
1)}function $a(){return navigator.maxTouchPoints||"ontouchstart"in this}function za(t,e,n){var r=t.invertX(e[0][0])-n[0][0],i=t.invertX(e[1][0])-n[1][0],o=t.invertY(e[0][1])-n[0][1],s=t.invertY(e[1][1])-
n[1][1];return t.translate(i>r?(r+i)/2:Math.min(0,r)||Math.max(0,i),s>o?(o+s)/2:Math.min(0,o)||Math.max(0,s))}function Pr(){var t=Ca,e=ka,n=za,r=La,i=$a,o=[0,1/0],s=[[-1/0,-1/0],[1/0,1/0]],a=250,u=xr,
c=zt("start","zoom","end"),l,h,m,p=500,y=150,x=0,S=10;function g(f){f.property("__zoom",Hr).on("wheel.zoom",R,{passive:!1}).on("mousedown.zoom",rt).on("dblclick.zoom",q).filter(i).on("touchstart.zoom",
ht).on("touchmove.zoom",Xr).on("touchend.zoom touchcancel.zoom",Wr).style("-webkit-tap-highlight-color","rgba(0,0,0,0)")}g.transform=function(f,b,d,w){var E=f.selection?f.selection():f;E.property("__z\
oom",Hr),f!==E?M(f,b,d,w):E.interrupt().each(function(){I(this,arguments).event(w).start().zoom(null,typeof b=="function"?b.apply(this,arguments):b).end()})},g.scaleBy=function(f,b,d,w){g.scaleTo(f,function(){
var E=this.__zoom.k,T=typeof b=="function"?b.apply(this,arguments):b;return E*T},d,w)},g.scaleTo=function(f,b,d,w){g.transform(f,function(){var E=e.apply(this,arguments),T=this.__zoom,A=d==null?P(E):typeof d==
"function"?d.apply(this,arguments):d,C=T.invert(A),L=typeof b=="function"?b.apply(this,arguments):b;return n(k(N(T,L),A,C),E,s)},d,w)},g.translateBy=function(f,b,d,w){g.transform(f,function(){return n(
this.__zoom.translate(typeof b=="function"?b.apply(this,arguments):b,typeof d=="function"?d.apply(this,arguments):d),e.apply(this,arguments),s)},null,w)},g.translateTo=function(f,b,d,w,E){g.transform(
f,function(){var T=e.apply(this,arguments),A=this.__zoom,C=w==null?P(T):typeof w=="function"?w.apply(this,arguments):w;return n(Lt.translate(C[0],C[1]).scale(A.k).translate(typeof b=="function"?-b.apply(
this,arguments):-b,typeof d=="function"?-d.apply(this,arguments):-d),T,s)},w,E)};function N(f,b){return b=Math.max(o[0],Math.min(o[1],b)),b===f.k?f:new ft(b,f.x,f.y)}function k(f,b,d){var w=b[0]-d[0]*
f.k,E=b[1]-d[1]*f.k;return w===f.x&&E===f.y?f:new ft(f.k,w,E)}function P(f){return[(+f[0][0]+ +f[1][0])/2,(+f[0][1]+ +f[1][1])/2]}function M(f,b,d,w){f.on("start.zoom",function(){I(this,arguments).event(
w).start()}).on("interrupt.zoom end.zoom",function(){I(this,arguments).event(w).end()}).tween("zoom",function(){var E=this,T=arguments,A=I(E,T).event(w),C=e.apply(E,T),L=d==null?P(C):typeof d=="functi\
on"?d.apply(E,T):d,Z=Math.max(C[1][0]-C[0][0],C[1][1]-C[0][1]),H=E.__zoom,W=typeof b=="function"?b.apply(E,T):b,it=u(H.invert(L).concat(Z/H.k),W.invert(L).concat(Z/W.k));return function(Y){if(Y===1)Y=
W;else{var ot=it(Y),Ee=Z/ot[2];Y=new ft(Ee,L[0]-ot[0]*Ee,L[1]-ot[1]*Ee)}A.zoom(null,Y)}})}function I(f,b,d){return!d&&f.__zooming||new $(f,b)}function $(f,b){this.that=f,this.args=b,this.active=0,this.
sourceEvent=null,this.extent=e.apply(f,b),this.taps=0}$.prototype={event:function(f){return f&&(this.sourceEvent=f),this},start:function(){return++this.active===1&&(this.that.__zooming=this,this.emit(
"start")),this},zoom:function(f,b){return this.mouse&&f!=="mouse"&&(this.mouse[1]=b.invert(this.mouse[0])),this.touch0&&f!=="touch"&&(this.touch0[1]=b.invert(this.touch0[0])),this.touch1&&f!=="touch"&&
(this.touch1[1]=b.invert(this.touch1[0])),this.that.__zoom=b,this.emit("zoom"),this},end:function(){return--this.active===0&&(delete this.that.__zooming,this.emit("end")),this},emit:function(f){var b=U(
this.that).datum();c.call(f,this.that,new Ia(f,{sourceEvent:this.sourceEvent,target:g,transform:this.that.__zoom,dispatch:c}),b)}};function R(f,...b){if(!t.apply(this,arguments))return;var d=I(this,b).
event(f),w=this.__zoom,E=Math.max(o[0],Math.min(o[1],w.k*Math.pow(2,r.apply(this,arguments)))),T=st(f);if(d.wheel)(d.mouse[0][0]!==T[0]||d.mouse[0][1]!==T[1])&&(d.mouse[1]=w.invert(d.mouse[0]=T)),clearTimeout(
d.wheel);else{if(w.k===E)return;d.mouse=[T,w.invert(T)],qt(this),d.start()}Xt(f),d.wheel=setTimeout(A,y),d.zoom("mouse",n(k(N(w,E),d.mouse[0],d.mouse[1]),d.extent,s));function A(){d.wheel=null,d.end()}}
function rt(f,...b){if(m||!t.apply(this,arguments))return;var d=f.currentTarget,w=I(this,b,!0).event(f),E=U(f.view).on("mousemove.zoom",L,!0).on("mouseup.zoom",Z,!0),T=st(f,d),A=f.clientX,C=f.clientY;
Dn(f.view),cn(f),w.mouse=[T,this.__zoom.invert(T)],qt(this),w.start();function L(H){if(Xt(H),!w.moved){var W=H.clientX-A,it=H.clientY-C;w.moved=W*W+it*it>x}w.event(H).zoom("mouse",n(k(w.that.__zoom,w.
mouse[0]=st(H,d),w.mouse[1]),w.extent,s))}function Z(H){E.on("mousemove.zoom mouseup.zoom",null),Bn(H.view,w.moved),Xt(H),w.event(H).end()}}function q(f,...b){if(t.apply(this,arguments)){var d=this.__zoom,
w=st(f.changedTouches?f.changedTouches[0]:f,this),E=d.invert(w),T=d.k*(f.shiftKey?.5:2),A=n(k(N(d,T),w,E),e.apply(this,b),s);Xt(f),a>0?U(this).transition().duration(a).call(M,A,w,f):U(this).call(g.transform,
A,w,f)}}function ht(f,...b){if(t.apply(this,arguments)){var d=f.touches,w=d.length,E=I(this,b,f.changedTouches.length===w).event(f),T,A,C,L;for(cn(f),A=0;A<w;++A)C=d[A],L=st(C,this),L=[L,this.__zoom.invert(
L),C.identifier],E.touch0?!E.touch1&&E.touch0[2]!==L[2]&&(E.touch1=L,E.taps=0):(E.touch0=L,T=!0,E.taps=1+!!l);l&&(l=clearTimeout(l)),T&&(E.taps<2&&(h=L[0],l=setTimeout(function(){l=null},p)),qt(this),
E.start())}}function Xr(f,...b){if(this.__zooming){var d=I(this,b).event(f),w=f.changedTouches,E=w.length,T,A,C,L;for(Xt(f),T=0;T<E;++T)A=w[T],C=st(A,this),d.touch0&&d.touch0[2]===A.identifier?d.touch0[0]=
C:d.touch1&&d.touch1[2]===A.identifier&&(d.touch1[0]=C);if(A=d.that.__zoom,d.touch1){var Z=d.touch0[0],H=d.touch0[1],W=d.touch1[0],it=d.touch1[1],Y=(Y=W[0]-Z[0])*Y+(Y=W[1]-Z[1])*Y,ot=(ot=it[0]-H[0])*ot+
(ot=it[1]-H[1])*ot;A=N(A,Math.sqrt(Y/ot)),C=[(Z[0]+W[0])/2,(Z[1]+W[1])/2],L=[(H[0]+it[0])/2,(H[1]+it[1])/2]}else if(d.touch0)C=d.touch0[0],L=d.touch0[1];else return;d.zoom("touch",n(k(A,C,L),d.extent,
s))}}function Wr(f,...b){if(this.__zooming){var d=I(this,b).event(f),w=f.changedTouches,E=w.length,T,A;for(cn(f),m&&clearTimeout(m),m=setTimeout(function(){m=null},p),T=0;T<E;++T)A=w[T],d.touch0&&d.touch0[2]===
A.identifier?delete d.touch0:d.touch1&&d.touch1[2]===A.identifier&&delete d.touch1;if(d.touch1&&!d.touch0&&(d.touch0=d.touch1,delete d.touch1),d.touch0)d.touch0[1]=this.__zoom.invert(d.touch0[0]);else if(d.
end(),d.taps===2&&(A=st(A,this),Math.hypot(h[0]-A[0],h[1]-A[1])<S)){var C=U(this).on("dblclick.zoom");C&&C.apply(this,arguments)}}}return g.wheelDelta=function(f){return arguments.length?(r=typeof f==
"function"?f:we(+f),g):r},g.filter=function(f){return arguments.length?(t=typeof f=="function"?f:we(!!f),g):t},g.touchable=function(f){return arguments.length?(i=typeof f=="function"?f:we(!!f),g):i},g.
extent=function(f){return arguments.length?(e=typeof f=="function"?f:we([[+f[0][0],+f[0][1]],[+f[1][0],+f[1][1]]]),g):e},g.scaleExtent=function(f){return arguments.length?(o[0]=+f[0],o[1]=+f[1],g):[o[0],
o[1]]},g.translateExtent=function(f){return arguments.length?(s[0][0]=+f[0][0],s[1][0]=+f[1][0],s[0][1]=+f[0][1],s[1][1]=+f[1][1],g):[[s[0][0],s[0][1]],[s[1][0],s[1][1]]]},g.constrain=function(f){return arguments.
length?(n=f,g):n},g.duration=function(f){return arguments.length?(a=+f,g):a},g.interpolate=function(f){return arguments.length?(u=f,g):u},g.on=function(){var f=c.on.apply(c,arguments);return f===c?g:f},
g.clickDistance=function(f){return arguments.length?(x=(f=+f)*f,g):Math.sqrt(x)},g.tapDistance=function(f){return arguments.length?(S=+f,g):S},g}var Rr=.85,Vr=.58,fn=8,Dr={ArrowLeft:[80,0],ArrowRight:[-80,0],ArrowUp:[0,80],ArrowDown:[0,-80]},Wt=class{constructor(e){this.frame=e;this.content=e.firstElementChild,this.selection=U(e),this.behaviour.
scaleExtent([.03,4]).clickDistance(4).filter(n=>e.classList.contains("pannable")&&Oa(n)).wheelDelta(({deltaY:n})=>-Math.max(-.3,Math.min(.3,n*.02))).touchable(!0).on("zoom",({transform:{x:n,y:r,k:i}})=>{
this.content.style.transform=`translate(${n}px, ${r}px) scale(${i})`}),this.selection.call(this.behaviour).on("dblclick.zoom",null),e.addEventListener("keydown",n=>this.handleKey(n)),e.addEventListener(
"focusin",({target:n})=>{let r=n;r!==e&&r.matches(":focus-visible")&&!this.isVisible(r)&&this.centre(r)})}frame;behaviour=Pr();selection;content;resetView(e){let n=Math.max(Rr,this.frame.clientWidth/this.
content.offsetWidth);this.frame.style.maxHeight=`${Math.max(420,n*this.content.offsetHeight+fn)}px`,this.fit(),e&&this.scale<Vr&&this.centre(e)}fit(){let{offsetWidth:e,offsetHeight:n}=this.content,{clientWidth:r,
clientHeight:i}=this.frame,o=Math.min((r-fn)/e,(i-fn)/n,1.3),s=Lt.translate((r-o*e)/2,(i-o*n)/2);this.behaviour.transform(this.selection,s.scale(o))}zoomBy(e){this.behaviour.scaleBy(this.selection,e)}centre(e){
if(!this.frame.classList.contains("pannable"))return;this.scale<Vr&&this.behaviour.scaleTo(this.selection,Rr);let[n,r]=[e,this.content].map(a=>a.getBoundingClientRect()),i=(a,u,c)=>u<c?(c-u)/2:Math.max(
c-u,Math.min(0,c/2-a)),o=i(n.x+n.width/2-r.x,r.width,this.frame.clientWidth),s=i(n.y+n.height/2-r.y,r.height,this.frame.clientHeight);this.behaviour.transform(this.selection,Lt.translate(o,s).scale(this.
scale))}get scale(){return ln(this.frame).k}isVisible(e){let[n,r]=[e,this.frame].map(o=>o.getBoundingClientRect());return n.left>=r.left&&n.right<=r.right&&n.top>=r.top&&n.bottom<=r.bottom}handleKey(e){
let{key:n,ctrlKey:r,metaKey:i,altKey:o}=e;if(!(r||i||o||Br(e))&&this.frame.classList.contains("pannable")){if(n in Dr){let[s,a]=Dr[n];this.behaviour.translateBy(this.selection,s/this.scale,a/this.scale)}else if(n===
"+"||n==="=")this.zoomBy(1.3);else if(n==="-")this.zoomBy(1/1.3);else if(n==="0")this.fit();else return;e.preventDefault()}}};function Oa(t){return t.type==="wheel"?t.ctrlKey||t.metaKey:"touches"in t?
t.touches.length>1:t.button===0&&!Br(t)}function Br({target:t}){return t.matches("input, select")}var xe=class{constructor(e,n,r){this.data=e;this.inspect=r;this.target=e.details.length-1,this.initOutline(),n&&(this.cardViewport=new Wt(_("card-view")),this.createCards(n));for(let i of document.querySelectorAll(
"#views button"))i.addEventListener("click",()=>this.showView(i.dataset.view));_("zoom-in").addEventListener("click",()=>this.activeViewport.zoomBy(1.4)),_("zoom-out").addEventListener("click",()=>this.
activeViewport.zoomBy(1/1.4)),_("zoom-fit").addEventListener("click",()=>this.activeViewport.fit()),this.search.addEventListener("input",()=>this.runSearch(0)),this.search.addEventListener("keydown",({
key:i})=>i==="Enter"&&this.runSearch(this.matchIndex+1)),this.showView(n?matchMedia("(max-width: 640px)").matches?"list":"bars":"outline")}data;inspect;view="outline";outline=new Wt(_("outline"));cardViewport=null;nodes=new Map;cards=new Map;search=_(
"search");target;filter=e=>{};matchIndex=0;reveal(e){this.search.value="",this.runSearch(0),this.view==="outline"&&this.showView("bars"),this.centreOnVariable(e);let n=this.cards.get(e);n?.classList.remove(
"filtered-out"),n?.querySelector(".state, .column")?.focus({preventScroll:!0}),n?.scrollIntoView({block:this.view==="list"?"center":"nearest"})}get activeViewport(){return this.view!=="outline"&&this.
cardViewport||this.outline}get activeElements(){return this.view==="outline"?this.nodes:this.cards}showView(e){this.view=_("network").dataset.view=e;for(let n of document.querySelectorAll("#views butt\
on"))n.setAttribute("aria-pressed",`${n.dataset.view===e}`);_("card-view")?.classList.toggle("pannable",e==="bars"),e!=="list"&&this.activeViewport.resetView(this.activeElements.get(this.target)??null)}initOutline(){
for(let e of _("outline").querySelectorAll("title"))e.remove();for(let e of _("outline").querySelectorAll(".node[id^=node-]")){let n=Number(e.id.replace("node-",""));this.nodes.set(n,e),e.setAttribute(
"tabindex","0"),e.setAttribute("role","button"),e.addEventListener("click",()=>this.selectVariable(n)),e.addEventListener("keydown",r=>{r.key!=="Enter"&&r.key!==" "||(r.preventDefault(),this.selectVariable(
n))})}}createCards(e){let{details:n,order:r,live:i}=this.data;for(let s of[this.target,...r]){let{name:a,colour:u}=n[s],c={class:"name",title:`${a}: show its table`},l=Jt(e,s,B(c,[a],()=>this.selectVariable(
s))),h=i?.boxes[s];l.classList.toggle("not-in-graph",!h),l.style.setProperty("--header-colour",u);for(let[m,p]of["--left","--top","--width","--height"].entries())l.style.setProperty(p,`${h?.[m]??0}px`);
this.cards.set(s,l)}_("cards").append(...this.cards.values());let o=r.map(s=>n[s].name);this.filter=Gt(o,_("more-cards"),s=>{let a=new Set(s.map(u=>r[u]));for(let[u,c]of this.cards)c.classList.toggle(
"filtered-out",!a.has(u))})}selectVariable(e){this.highlight(e),this.inspect(e,!0)}highlight(e){for(let[n,r]of[...this.nodes,...this.cards])r.classList.toggle("selected",n===e)}centreOnVariable(e){this.
cardViewport&&!this.data.live?.boxes[e]&&this.showView("list"),this.highlight(e);let n=this.activeElements.get(e);n&&this.activeViewport.centre(n)}runSearch(e){let{details:n,order:r}=this.data,i=this.
search.value.trim(),o=[...r,this.target].filter(u=>Te(n[u].name,i));o.sort((u,c)=>+(n[c].name===i)-+(n[u].name===i));let s=new Set(o);for(let[u,c]of[...this.nodes,...this.cards])c.classList.toggle("fa\
ded",!s.has(u));this.filter(i),this.matchIndex=e%(o.length||1);let a=o.length?`${this.matchIndex+1} of ${V(o.length)}`:"No match";_("search-status").textContent=i&&a,i&&o.length?(this.centreOnVariable(
o[this.matchIndex]),this.inspect(o[this.matchIndex],!1)):this.highlight(-1)}};var O=260;function Fr(t){let[e,n]=[_("positive"),_("threshold")],[r,i]=[G("polyline",{class:"curve"}),G("circle",{r:6})],o=G("text",{x:O-8,y:O-12,"text-anchor":"end",class:"area"}),s={viewBox:`-48 -12\
 ${O+64} ${O+56}`,role:"img"};_("roc").append(G("svg",{...s,"aria-label":"ROC curve"},[...Ha(),r,i,o])),e.append(...J(t.map(u=>u.label))),t.length===2&&(e.value="1");let a=()=>{let{label:u,points:c,truePositives:l,
falsePositives:h,area:m}=t[Number(e.value)],p=Math.round(n.valueAsNumber*(l.length-1)),[y,x,S,g]=[l[p],h[p],l[0],h[0]];r.setAttribute("points",c.map(([I,$])=>`${I*O},${(1-$)*O}`).join(" ")),i.setAttribute(
"cx",`${x/g*O}`),i.setAttribute("cy",`${(1-y/S)*O}`),o.textContent=`AUC ${m.toFixed(3)}`,_("threshold-value").textContent=j(n.valueAsNumber);let N=[u,`not ${u}`],k={caption:"Rows by true class, and pr\
edicted class across",keys:[{name:"true",states:N}],columns:N,values:[y,S-y,x,g-x],kind:"count"},P={"recall (true positive rate)":y/S,"false positive rate":x/g,precision:y/(y+x),accuracy:(y+g-x)/(S+g)},
M=Object.entries(P).flatMap(([I,$])=>[v("dt",{},[I]),v("dd",{},[j($)])]);_("outcomes").replaceChildren(Tt(k,280),v("dl",{},M))};e.addEventListener("change",a),n.addEventListener("input",a),a()}function Ha(){
let t={"text-anchor":"middle"},e=[0,.2,.4,.6,.8,1].flatMap(n=>[G("text",{x:n*O,y:O+17,...t},[n.toFixed(1)]),G("text",{x:-8,y:(1-n)*O+4,"text-anchor":"end"},[n.toFixed(1)])]);return[G("path",{d:`M0 0V${O}\
H${O}`}),G("path",{d:`M0 ${O}L${O} 0`,"stroke-dasharray":"1 3"}),G("text",{x:O/2,y:O+36,...t},["false positive rate"]),G("text",{x:-O/2,y:-35,transform:"rotate(-90)",...t},["true positive rate"]),...e]}var Me=JSON.parse(_("data").textContent??""),{live:_e,evaluation:Yt}=Me,qr=Sn(Me),hn=_e&&new Zt(_e),Pa=new xe(Me,hn,qr);hn&&_e&&Tn(hn,_e,t=>Pa.reveal(t));xn(Me,qr);if(Yt){let t=_("confusion"),e=()=>t.
replaceChildren(Kt(Yt.confusion,t.clientWidth));Ie(t,e),Mt(()=>t.replaceChildren(Tt(Yt.confusion,Ne)),e),Yt.curves.length&&Fr(Yt.curves)}for(let t of document.querySelectorAll("a[href^='#']"))t.addEventListener(
"click",e=>{e.preventDefault();let n=_(`${t.getAttribute("href")}`.slice(1));n.scrollIntoView(),n.focus({preventScroll:!0})});})();
